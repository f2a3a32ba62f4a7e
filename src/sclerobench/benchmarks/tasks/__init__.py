"""What is particular to each kind of task when a model is run: one module a task.

A module has `EVALUATOR` (the default where no benchmark is named) and these functions:

- `marks_of(sample, output, image)`: one image's output as annotations. An `InputError` makes
  that image a failure.
- `nothing(sample)`: what stands in for a failure.
- optionally `gather(model, parts, truth)`: the marks of the whole set from those of its images,
  where that is more than joining them.
"""
