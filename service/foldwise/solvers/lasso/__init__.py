"""The lasso and the elastic net, solved exactly.

With the rows centred and multiplied by √w, and for each output on its own, the problem is

    minimise  ½‖y − Xβ‖² + λ₁‖β‖₁ + (λ₂/2)‖β‖²,   λ₁ = αλ, λ₂ = (1 − α)λ.

It is solved when each column's *correlation* with the residuals, xⱼᵀ(y − Xβ), is
λ₁ sign(βⱼ) + λ₂βⱼ on the *active* columns, where βⱼ ≠ 0, and within ±λ₁ on the others.

- `family` has its options, grid and cost.
- `active_set` follows λ on a Gram matrix, with `cholesky`.
- `tall` gives it the whole Gram matrix, and leaves rows out of that.
- `wide` gives it that of a working set of columns, and checks the rest.
- `dual_newton` takes over where an elastic net keeps far more columns than there are rows.
"""
