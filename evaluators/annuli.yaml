name: annuli
version: 1
title: The count of annuli, each annulus within two circuli of the reader's, and the age
task: series
protocol: annuli
options: {tolerance: 2.0}
margins: {agreement: 0.02, f1: 0.05}
