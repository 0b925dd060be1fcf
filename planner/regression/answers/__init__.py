"""A corpus case's `data` and `answers`: reading them, writing them, and holding plans to them."""
