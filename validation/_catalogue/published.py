"""Published tables of data, for the suites."""

import numpy as np

from validation._core.arrays import Array


def _numbers(text: str) -> Array:
    return np.array(text.split(), dtype=float)


# Coaching effects and their errors: Rubin (1981), as in Gelman et al., Bayesian Data Analysis, 5.5.
SCHOOL_EFFECTS = _numbers("28 8 -3 7 -1 1 18 12")
SCHOOL_ERRORS = _numbers("15 10 16 11 9 11 10 18")

# Tumours in 71 groups of rats: Tarone (1982), as in the same book, section 5.1.
TUMOURS = _numbers(
    """0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 1 1 1 1 1 1 1 2 2 2 2 2 2 2 2 2 1 5 2 5 3 2 7 7 3 3 2 9 10
    4 4 4 4 4 4 4 10 4 4 4 5 11 12 5 5 6 5 6 6 6 6 16 15 15 9 4"""
)
RATS = _numbers(
    """20 20 20 20 20 20 20 19 19 19 19 18 18 17 20 20 20 20 19 19 18 18 25 24 23 20 20 20 20 20 20
    10 49 19 46 27 17 49 47 20 20 13 48 50 20 20 20 20 20 20 20 48 19 19 19 22 46 49 20 20 23 19 22
    20 20 20 52 46 47 24 14"""
)

# Failures of ten pumps, and thousands of hours: Gaver and O'Muircheartaigh (1987).
PUMP_FAILURES = _numbers("5 1 5 14 3 19 1 1 4 22")
PUMP_HOURS = _numbers("94.3 15.7 62.9 126 5.24 31.4 1.05 1.05 2.1 10.5")

# Hits in 45 times at bat: Efron and Morris (1975).
HITS = _numbers("18 17 16 15 14 14 13 12 11 11 10 10 10 10 10 9 8 7")

# The first of Newcomb's 66 timings of light in 1882, as deviations: Stigler (1977).
NEWCOMB = _numbers("28 26 33 24 34")

# British coal-mining disasters in each year from 1851: after Jarrett (1979), as PyMC 2 had them.
DISASTERS = _numbers(
    """4 5 4 0 1 4 3 4 0 6 3 3 4 0 2 6 3 3 5 4 5 3 1 4 4 1 5 5 3 4 2 5 2 2 3 4 2 1 3 2 2 1 1 1 1 3 0
    0 1 0 1 1 0 0 3 1 0 3 2 2 0 1 1 1 0 1 0 1 0 0 0 2 1 0 0 0 1 1 0 2 3 3 1 1 2 1 1 1 1 2 4 2 0 0 1
    4 0 0 0 1 0 0 0 0 0 1 0 0 1 0 1"""
)

# The Nile's flow at Aswan in each year from 1871: Cobb (1978).
NILE = _numbers(
    """1120 1160 963 1210 1160 1160 813 1230 1370 1140 995 935 1110 994 1020 960 1180 799 958 1140
    1100 1210 1150 1250 1260 1220 1030 1100 774 840 874 694 940 833 701 916 692 1020 1050 969 831
    726 456 824 702 1120 1100 832 764 821 768 845 864 862 698 845 744 796 1040 759 781 865 845 944
    984 897 822 1010 771 676 649 846 812 742 801 1040 860 874 848 890 744 749 838 1050 918 986 797
    923 975 815 1020 906 901 1170 912 746 919 718 714 740"""
)

# The heat of setting cement, and four of its ingredients: Woods, Steinour and Starke (1932).
CEMENT_HEAT = _numbers("78.5 74.3 104.3 87.6 95.9 109.2 102.7 72.5 93.1 115.9 83.8 113.3 109.4")
CEMENT = (
    _numbers(
        """7 1 11 11 7 11 3 1 2 21 1 11 10
    26 29 56 31 52 55 71 31 54 47 40 66 68
    6 15 8 8 6 9 17 22 18 4 23 9 8
    60 52 20 47 33 22 6 44 22 26 34 12 12"""
    )
    .reshape(4, -1)
    .T
)

# Employment in the United States, and six predictors that move together: Longley (1967).
LONGLEY = _numbers(
    """60323 83 234289 2356 1590 107608 1947
    61122 88.5 259426 2325 1456 108632 1948
    60171 88.2 258054 3682 1616 109773 1949
    61187 89.5 284599 3351 1650 110929 1950
    63221 96.2 328975 2099 3099 112075 1951
    63639 98.1 346999 1932 3594 113270 1952
    64989 99 365385 1870 3547 115094 1953
    63761 100 363112 3578 3350 116219 1954
    66019 101.2 397469 2904 3048 117388 1955
    67857 104.6 419180 2822 2857 118734 1956
    68169 108.4 442769 2936 2798 120445 1957
    66513 110.8 444546 4681 2637 121950 1958
    68655 112.6 482704 3813 2552 123366 1959
    69564 114.2 502601 3931 2514 125368 1960
    69331 115.7 518173 4806 2572 127852 1961
    70551 116.9 554894 4007 2827 130081 1962"""
).reshape(-1, 7)
