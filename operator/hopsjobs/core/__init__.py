"""Every rule, as pure functions with the time as an argument. The operator and all clients share them."""
