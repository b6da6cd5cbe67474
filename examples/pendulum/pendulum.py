"""Gymnasium's pendulum as a `process` plant. The state is the angle from upright and its rate."""

import json
import math
import sys

import gymnasium
import numpy as np

# How far from upright a trial starts, in rad and rad/s. The torque can hold the pendulum up to about 0.4 rad.
START = {"x_init": 0.02, "y_init": 0.02}


def main() -> None:
    pendulum = gymnasium.make("Pendulum-v1").unwrapped
    for line in sys.stdin:
        request = json.loads(line)
        if "reset" in request:
            observation = pendulum.reset(seed=request["seed"], options=START)[0]
        else:
            observation = pendulum.step(np.array(request["input"]))[0]
        cosine, sine, rate = map(float, observation)
        print(json.dumps({"state": [math.atan2(sine, cosine), rate]}), flush=True)


if __name__ == "__main__":
    main()
