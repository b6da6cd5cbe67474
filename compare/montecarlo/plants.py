"""The plants of the three studies."""

import numpy as np

POWER_A = np.array(
    [
        [0.9616, 1.0047, 0.0867, -0.0450],
        [-0.0739, 0.7490, 0.1154, -0.1038],
        [-0.5354, -0.3401, 0.2303, -0.7378],
        [0.0593, 0.0316, 0.0020, 0.9993],
    ]
)
POWER_B = np.array([[0.0450], [0.1038], [0.7378], [0.0007]])
PRINTED_GAIN = np.array([[0.2845, 2.0589, 0.4452, -0.0791]])
TONES = np.pi * (np.arange(1, 6) * 0.618033988749895 % 1) ** 2
SINUSOIDS = 0.4**0.5 * np.sin(np.outer(np.arange(60), TONES) + np.arange(5)).sum(axis=1, keepdims=True)

SPRING_A = np.array([[[1, 1], [-k / 90, 1 - b / 90]] for k, b in [(10, 10), (30, 15), (50, 50)]])
SPRING_B = np.array([[0], [1 / 90]])
SCHEDULE = np.tile(np.repeat([0, 1, 2], [300, 300, 400]), 2)
