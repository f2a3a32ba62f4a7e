name: discriminant
version: 1
title: The coho authors' discriminant analysis of two distances and the site, with the length added
benchmark: annuli
backend: discriminant
origin: paper
schedules: {quick: annuli/discriminant.py, full: annuli/discriminant.py}
