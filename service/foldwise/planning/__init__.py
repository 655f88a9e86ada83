"""From a request and a table to a frozen plan: target, inputs, splits, models and cost."""
