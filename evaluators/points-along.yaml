name: points-along
version: 1
title: Points or short lines on a transect strip, matched within 5 pixels along it
task: detection
protocol: points
options: {tolerance: 5.0, along_transect: true}
margins: {f1: 0.02}
