name: majority
version: 1
title: Always the commonest age of the training data
benchmark: annuli
backend: discriminant
origin: baseline
schedules: {quick: annuli/majority.py, full: annuli/majority.py}
