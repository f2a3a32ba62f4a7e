name: annulusnet-spacings
version: 1
title: Annulusnet trained from the start, with no length, site or spliced fish
benchmark: annuli
backend: annulusnet
origin: ours
schedules: {quick: annuli/annulusnet_spacings.py, full: annuli/annulusnet_spacings.py}
