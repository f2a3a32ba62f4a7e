name: annuli
version: 1
title: The annuli and the age of a fish, from the positions of the circuli on its scale
task: series
classes: [annulus]
evaluator: annuli
datasets: [salmon-carlin-circuli, coho-known-age, simulated-circuli]
training_data: salmon-carlin-circuli
recommended: annulusnet
metrics: [agreement, f1, age_agreement, ok_share, ok_agreement]
margins: {agreement: 0.02}
folds: 5
image_noun: scale
specimen_noun: fish
citation: >-
  Carlson et al., doi:10.1111/jfb.14763 (salmon). Miller and Priest, Alaska Department of Fish and
  Game, github.com/commfish/coho_known_age_study (coho).
paper_figures:
  - label: Coho of three sites, one fish left out, with a distance that ends at the last true annulus
    metrics: {agreement: 0.94}
