"""Usage: MODEL. Print the seconds that `gramlet.load` takes, with the library already imported."""

import sys
import time

from gramlet import NgramModel, load

NgramModel.train(["a"], order=1, discounts="0.5,1,1.5")  # Starts Numba.
began = time.perf_counter()
model = load(sys.argv[1])
print(time.perf_counter() - began)
