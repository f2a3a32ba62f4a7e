# Prints the reference values of tests/measure/scales/test_smooth.py: Rscript scripts/smooth_in_mgcv.R
library(mgcv)
library(splines)

i <- 0:179
group <- i %% 3 + 1
x <- (i + 0.5) / 180
y <- 0.4 * sin(17 * x) + c(0, 0.3, -0.2)[group] + c(0.2, -0.3, 0.1)[group] * x + 0.15 * sin(i^2)

basis <- function(x, k) splineDesign((-3:k) / (k - 3), x, 4)
design <- function(x, members) {
  cbind(basis(x, 44), do.call(cbind, lapply(1:3, function(j) members[, j] * basis(x, 5))))
}
place <- function(penalty, at) {
  whole <- matrix(0, 59, 59)
  whole[at, at] <- penalty
  whole
}
penalties <- list(
  place(crossprod(diff(diag(44), differences = 2)), 1:44),
  place(diag(3) %x% crossprod(diff(diag(5))), 45:59),
  place(diag(3) %x% matrix(1 / 25, 5, 5), 45:59)
)

X <- design(x, diag(3)[group, ])
fit <- gam(y ~ X - 1, paraPen = list(X = penalties), method = "REML")
on_grid <- design(c(0.05, 0.3, 0.5, 0.72, 0.95), matrix(1 / 3, 5, 3))
print(lapply(predict(fit, list(X = on_grid), se.fit = TRUE), round, 5))
