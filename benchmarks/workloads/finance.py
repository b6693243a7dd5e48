"""Option pricing: in closed form, by simulation and on a tree."""

import math

import numpy as np
from numba import prange
from scipy.special import ndtr

import glkernel as gk
from glkernel import thread

from .definition import COMPUTE, Job, f32, floats, inline, integers, jit, workload

DATES = 32
LEVELS = 24
BLOCK = 256


def options(n):
    """Spot prices, strikes and years to expiry."""
    spot, strike, years = floats(3, n)
    return 50 + 100 * spot, 50 + 100 * strike, 0.25 + 2 * years


def normal_cdf(x):
    return 0.5 * (1.0 + math.erf(x / math.sqrt(2.0)))


@gk.kernel
def black_scholes(spot, strike, years, rate, volatility):
    s, k, t = spot[thread.x], strike[thread.x], years[thread.x]
    d1 = (math.log(s / k) + (rate + 0.5 * volatility**2) * t) / (volatility * math.sqrt(t))
    d2 = d1 - volatility * math.sqrt(t)
    return s * normal_cdf(d1) - k * math.exp(-rate * t) * normal_cdf(d2)


@inline
def normal_cdf_numba(x):
    return f32(0.5) + f32(0.5) * math.erf(x * f32(0.5**0.5))


@jit
def black_scholes_numba(out, spot, strike, years, rate, volatility):
    r, v = f32(rate), f32(volatility)
    for i in prange(len(out)):
        s, k, t = spot[i], strike[i], years[i]
        spread = v * math.sqrt(t)
        d1 = (math.log(s / k) + (r + f32(0.5) * v * v) * t) / spread
        out[i] = s * normal_cdf_numba(d1) - k * math.exp(-r * t) * normal_cdf_numba(d1 - spread)


@workload(
    COMPUTE, black_scholes, black_scholes_numba, (1 << 21, 2_097_143), gpu=(1 << 22, 4_190_209), test=1021
)
def black_scholes_job(n):
    def with_numpy(s, k, t, rate, volatility):
        spread = volatility * np.sqrt(t)
        d1 = (np.log(s / k) + (rate + volatility**2 / 2) * t) / spread
        return s * ndtr(d1) - k * np.exp(-rate * t) * ndtr(d1 - spread)

    return Job(f"{n:,}", (*options(n), 0.03, 0.25), (n,), n, with_numpy)


def next_uniform(state):
    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return state, ((state >> 8) + 0.5) / 2**23


@gk.kernel
def monte_carlo(seeds, spot, strike, rate, volatility):
    """The payoff of an Asian call along one path, over a year."""
    dt = 1.0 / DATES
    state, price, total = seeds[thread.x], spot, 0.0
    for _ in range(DATES):
        state, u = next_uniform(state)
        state, v = next_uniform(state)
        z = math.sqrt(-2.0 * math.log(u)) * math.cos(2.0 * math.pi * v)
        price *= math.exp((rate - 0.5 * volatility**2) * dt + volatility * math.sqrt(dt) * z)
        total += price
    return math.exp(-rate) * max(total / DATES - strike, 0.0)


@inline
def next_uniform_numba(state):
    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return state, (f32(state >> 8) + f32(0.5)) * f32(2.0**-23)


@jit
def monte_carlo_numba(out, seeds, spot, strike, rate, volatility):
    drift, shock = f32((rate - 0.5 * volatility**2) / DATES), f32(volatility / math.sqrt(DATES))
    discount = f32(math.exp(-rate))
    for i in prange(len(out)):
        state, price, total = np.int64(seeds[i]), f32(spot), f32(0)
        for _ in range(DATES):
            state, u = next_uniform_numba(state)
            state, v = next_uniform_numba(state)
            z = math.sqrt(f32(-2) * math.log(u)) * math.cos(f32(2 * math.pi) * v)
            price *= math.exp(drift + shock * z)
            total += price
        out[i] = discount * max(total / f32(DATES) - f32(strike), f32(0))


@workload(COMPUTE, monte_carlo, monte_carlo_numba, (1 << 16, 65_521), gpu=(1 << 19, 524_287), test=1021)
def monte_carlo_job(n):
    def with_numpy(seeds, spot, strike, rate, volatility):
        state, price, total = seeds.astype(np.int64), spot, 0
        for _ in range(DATES):
            state, u = next_uniform(state)
            state, v = next_uniform(state)
            z = np.sqrt(-2 * np.log(f32(u))) * np.cos(2 * np.pi * f32(v))
            price = price * np.exp((rate - volatility**2 / 2) / DATES + volatility / DATES**0.5 * z)
            total = total + price
        return f32(np.exp(-rate) * np.maximum(total / DATES - strike, 0))

    return Job(f"{n:,} × {DATES}", (integers(2**31, n), 100.0, 95.0, 0.03, 0.25), (n,), n, with_numpy)


@gk.kernel
def binomial(spot, strike, years, rate, volatility):
    """An American put on a Cox-Ross-Rubinstein tree."""
    k, dt = strike[thread.x], years[thread.x] / LEVELS
    up, growth = math.exp(volatility * math.sqrt(dt)), math.exp(rate * dt)
    p = (growth - 1 / up) / (up - 1 / up)
    prices = [spot[thread.x] * up ** (2 * i - LEVELS) for i in range(LEVELS + 1)]
    values = [max(k - price, 0.0) for price in prices]
    for level in range(LEVELS, 0, -1):
        for i in range(level):
            prices[i] *= up
            values[i] = max((p * values[i + 1] + (1 - p) * values[i]) / growth, k - prices[i])
    return values[0]


@jit
def binomial_numba(out, spot, strike, years, rate, volatility):
    for block in prange((len(out) + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        count, k = min(BLOCK, len(out) - first), strike[first:]
        up, high, low = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
        prices, values = np.empty((LEVELS + 1, count), f32), np.empty((LEVELS + 1, count), f32)
        for j in range(count):
            dt = years[first + j] / f32(LEVELS)
            jump, growth = f32(volatility) * math.sqrt(dt), math.exp(f32(rate) * dt)
            up[j] = u = math.exp(jump)
            p = (growth - f32(1) / u) / (u - f32(1) / u)
            high[j], low[j] = p / growth, (f32(1) - p) / growth
            prices[0, j] = spot[first + j] * math.exp(f32(-LEVELS) * jump)
        for i in range(LEVELS):
            for j in range(count):
                prices[i + 1, j] = prices[i, j] * up[j] * up[j]
        for i in range(LEVELS + 1):
            for j in range(count):
                values[i, j] = max(k[j] - prices[i, j], f32(0))
        for level in range(LEVELS, 0, -1):
            for i in range(level):
                price, value, above = prices[i], values[i], values[i + 1]
                for j in range(count):
                    price[j] *= up[j]
                    value[j] = max(high[j] * above[j] + low[j] * value[j], k[j] - price[j])
        for j in range(count):
            out[first + j] = values[0, j]


@workload(COMPUTE, binomial, binomial_numba, (1 << 17, 131_071), gpu=(1 << 19, 524_287), test=1021)
def binomial_job(n):
    def with_numpy(spot, k, years, rate, volatility):
        dt = years / LEVELS
        up, growth = np.exp(volatility * np.sqrt(dt)), np.exp(rate * dt)
        p = (growth - 1 / up) / (up - 1 / up)
        prices = spot * up ** np.arange(-LEVELS, LEVELS + 1, 2, dtype=f32)[:, None]
        values = np.maximum(k - prices, 0)
        for _ in range(LEVELS):
            prices = prices[:-1] * up
            values = np.maximum((p * values[1:] + (1 - p) * values[:-1]) / growth, k - prices)
        return values[0]

    return Job(f"{n:,} × {LEVELS}", (*options(n), 0.03, 0.25), (n,), n, with_numpy)
