n_shown: 2
