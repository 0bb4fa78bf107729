n_close_ups: 18
epochs: 2
n_test: 2
