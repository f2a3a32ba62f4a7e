name: age
version: 1
title: The age of a fish, from a photograph of its otolith or scale
task: classification
classes: []
evaluator: ages
datasets: [plaice-otoliths, simulated-otoliths]
training_data: simulated-otoliths
recommended: zones
metrics: [mae, agreement, within_one, acv, mean_difference]
margins: {mae: 0.1}
specimen_noun: fish
columns: {label: [age, label, truth, age (years), age (yrs), age (yr)]}
citation: The readers' ages come from the SmartDots exchanges of ICES.
