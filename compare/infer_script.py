"""`limbic infer LOG` as a script: least squares for the gain and the plant, then the convex programme."""

import json
import sys

import numpy as np
import pandas as pd
import programme

log = pd.read_csv(sys.argv[1], usecols=["x1", "x2", "x3", "x4", "u1"], dtype=np.float64).to_numpy()
log = log - log.mean(axis=0)
states, inputs = log[:, :4], log[:, 4:]
gain = -np.linalg.solve(states.T @ states, states.T @ inputs).T
theta = np.linalg.solve(log[:-1].T @ log[:-1], log[:-1].T @ states[1:]).T
print(json.dumps({"state_weight": programme.diagonal(theta[:, :4], theta[:, 4:], gain)().tolist()}))
