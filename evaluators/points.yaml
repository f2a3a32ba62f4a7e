name: points
version: 1
title: Points or short lines, matched within 5 pixels
task: detection
protocol: points
options: {tolerance: 5.0, along_transect: false}
margins: {f1: 0.02}
