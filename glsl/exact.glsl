// Building blocks for arithmetic that must not lose a bit.

// Drivers disagree on literal infinities and NaNs, so those come from a uniform.
#define ONE gk_special.x
#define ZERO gk_special.y
#define INF gk_special.z
#define NAN gk_special.w
#define SMALLEST_NORMAL 1.17549436e-38

// x, rounded where it stands. Optimisers treat float sums as associative: they fold (x + c) - c
// to x and regroup a - b - c. NVIDIA expands x * (1.0 + y) to x * y + x, which loses -0.0, inf and
// the low bits of a tiny x. They cannot see through a uniform.
float gk_pin(float x) { return x * ONE; }

// The same, with a one that looks different. Mesa factors a * ONE + b * ONE, which would undo
// both pins, so two terms of a sum are never pinned the same way. Arguments get this kind, which
// keeps the caller's arithmetic from being regrouped with ours.
float gk_seal(float x) { return x * ceil(ONE); }

// A product that stays apart from the factors around it. Fast math regroups products too, so a pin
// would be just one more factor, and two factors that were kept apart could meet and overflow.
float gk_hold(float product) { return product - ZERO; }

// The driver's a / b, with its NaN for 0 / 0 even if both are one variable.
// SwiftShader cancels x in (x * ONE) / x.
float gk_plain_quotient(float a, float b) { return gk_hold(gk_seal(a) / gk_hold(b)); }

// x, out of the optimiser's sight. Unlike a pin, this cannot be factored out of a sum. It loses a NaN.
float gk_opaque(float x) { return min(x, INF); }

// x rounded to 12 bits, for |x| < 2^115. The rest, x - gk_head(x), also has 12 bits, so products
// of such halves are exact. Unlike Veltkamp's x * 4097, this survives fused multiply-adds.
// Without the min, fast math would factor x out, and leave x * (4097.0 * ONE - 4096.0).
float gk_head(float x) {
    float big = min(x * 4096.0, INF);
    return (gk_pin(x + big) - big) * floor(ONE);
}

// 2^k for a whole k from -120 to 114. GLSL does not promise that exp2 is exact even there, so aim
// a little high and round.
float gk_pow2(float k) {
#if ES300
    return intBitsToFloat((int(k) + 127) << 23);
#elif TRUST_POW2
    return exp2(k);
#else
    return gk_head(exp2(k + 0.0001));
#endif
}

// x * 2^k for a whole k within +-146, where x or the result is within 2^+-90.
float gk_ldexp(float x, float k) {
    bool up = k > 0.0;
    return gk_hold(x * (up ? 4294967296.0 : 2.3283064365386963e-10)) * gk_pow2(k - (up ? 32.0 : -32.0));
}

// (m, e) with x = m * 2^e and 1 <= m < 2, for a positive normal x.
vec2 gk_frexp(float x) {
#if ES300
    int bits = floatBitsToInt(x);
    return vec2(intBitsToFloat(bits & 0x7fffff | 0x3f800000), (bits >> 23) - 127);
#else
    // floor(log2(x)) is wrong next to powers of two, so round to the nearest and look at m.
    float e = floor(log2(x) + 0.5), m = gk_ldexp(x, -e);
    return gk_pick2(m < 1.0, vec2(m + m, e - 1.0), vec2(m, e));
#endif
}

bool gk_is_odd(float n) { return fract(n * 0.5) == 0.5; }
