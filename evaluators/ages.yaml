name: ages
version: 1
title: Whole years against a reader's, with agreement, APE, ACV and tests for bias
task: classification
protocol: ages
margins: {agreement: 0.02}
