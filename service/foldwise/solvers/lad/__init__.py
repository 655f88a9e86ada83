"""Least absolute deviations and other quantiles, with an L2 penalty, solved exactly.

In whitened coordinates θ the problem is

    minimise  Σ max(lowᵢ rᵢ, highᵢ rᵢ) + ½ Σ Pⱼθⱼ²,   r = y − Zθ.

It is solved when there are multipliers uᵢ with Pθ = Zᵀu, equal to highᵢ where rᵢ > 0, to lowᵢ where
rᵢ < 0, and between the two on the *active* rows, where rᵢ = 0.

- `family` has its options, grid and cost.
- `solver` whitens the design and perturbs y, so that no two rows tie.
- `path` goes from large λ to small, and picks the few rows that can change sides.
- `active_set` finds the optimum among those, with `line_search` and `factor`.
- `leave_out` solves again from that optimum, without each block of rows.
"""
