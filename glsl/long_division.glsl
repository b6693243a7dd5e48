// Python's // and % on int64s. A zero divisor gives 0.

#if NATIVE_INT64

// GLSL leaves the division of negative numbers undefined. For a / b < 0, a // b is -((|a| - 1) // |b|) - 1.
Long gk_lfloordiv(Long a, Long b) {
    bool signs_differ = gk_lis_negative(a ^ b), zero = b == Long(0), nothing = a == Long(0);
    Long flip = gk_lpick(signs_differ && !nothing, Long(-1), Long(0));
    Long size = Long(uint64_t(gk_labs(a) + flip) / uint64_t(gk_lpick(zero, Long(1), gk_labs(b))));
    return gk_lpick(zero, Long(0), size ^ flip);
}

Long gk_lmod(Long a, Long b) { return gk_lpick(b == Long(0), Long(0), a - gk_lfloordiv(a, b) * b); }

#else

// Long division, with signed digits. Each digit of the quotient is estimated in floats and rounded to the
// nearest, which leaves less than 0.7 of the divisor even if the estimate is off by 30 ULP. So the next
// digit is below 46,000, and its product with a byte is exact.

// The same number, with each of its three lower columns within +-33,024, if they were within +-1.5e7.
vec4 gk_lbalance(vec4 columns) {
    vec4 scaled = columns * PER_DIGIT + 0.5, kept = fract(scaled) * DIGIT - 32768.0;
    return min(vec4(kept.x, kept.y, kept.z, columns.w) + gk_lraise(floor(scaled)), INF);
}

// Of balanced or natural digits, among which little cancels. Its sign is exact.
float gk_lestimate(vec4 a) { return dot(a, vec4(1.0, DIGIT, 4294967296.0, 281474976710656.0)); }

// rest - digit * divisor. The highest column is never reduced, so nothing wraps.
vec4 gk_lreduce(vec4 rest, float digit, vec4 divisor) {
    vec4 low = fract(divisor * PER_BYTE) * 256.0, high = digit * floor(divisor * PER_BYTE) * PER_BYTE;
    vec4 kept = fract(high);
    return gk_lbalance(rest - digit * low - vec4(kept.x, kept.y, kept.z, high.w) * DIGIT - gk_lraise(floor(high)));
}

Long gk_ldivide(Long a, Long b, bool remainder) {
    float sign_of_b = gk_pick(gk_lis_negative(b), -1.0, float(b != vec4(0.0)));
    vec4 divisor = min(gk_labs(b), INF), quotient = vec4(0.0);
    vec4 rest = gk_lbalance(vec4(a.x, a.y, a.z, gk_signed_digit(a.w)) * sign_of_b);
    // A little low, so that a digit is 0 wherever the shifted divisor has lost bits.
    float size = max(gk_lestimate(divisor), 1.0), inverse = gk_opaque(0.999998 / size);
    quotient.w = floor(gk_lestimate(rest) * inverse * 3.552713678800501e-15 + 0.5);
    rest = gk_lreduce(rest, quotient.w, vec4(0.0, 0.0, 0.0, divisor.x));
    quotient.z = floor(gk_lestimate(rest) * inverse * 2.3283064365386963e-10 + 0.5);
    rest = gk_lreduce(rest, quotient.z, vec4(0.0, 0.0, divisor.x, divisor.y));
    quotient.y = floor(gk_lestimate(rest) * inverse * PER_DIGIT + 0.5);
    rest = gk_lreduce(rest, quotient.y, gk_lraise(divisor));
    quotient.x = floor(gk_lestimate(rest) * inverse + 0.5);
    rest = gk_lreduce(rest, quotient.x, divisor);
    float over = float(gk_lestimate(rest) < 0.0);
    quotient.x -= over;
    return gk_lcarry(gk_pick4(remainder, (rest + over * divisor) * sign_of_b, quotient));
}

Long gk_lfloordiv(Long a, Long b) { return gk_ldivide(a, b, false); }

Long gk_lmod(Long a, Long b) { return gk_ldivide(a, b, true); }

#if INT32

// The same by a positive int, where each remainder fits an int, so that what it comes from may wrap.
// This gives a digit of the quotient and the next remainder.
ivec2 gk_lshort_step(int rest, float digit, int b) {
    float size = float(b), inverse = 1.0 / size;
    int q = int(floor((float(rest) * DIGIT + digit) * inverse + 0.5));
    return ivec2(q, rest * 65536 + int(digit) - q * b);
}

Long gk_lfloordiv_int(Long a, int b) {
    ivec2 w = gk_lshort_step(0, gk_signed_digit(a.w), b), z = gk_lshort_step(w.y, a.z, b);
    ivec2 y = gk_lshort_step(z.y, a.y, b), x = gk_lshort_step(y.y, a.x, b);
    return gk_lcarry(vec4(float(x.x - int(x.y < 0)), float(y.x), float(z.x), float(w.x)));
}

int gk_lmod_int(Long a, int b) {
    int rest = gk_lshort_step(gk_lshort_step(0, gk_signed_digit(a.w), b).y, a.z, b).y;
    rest = gk_lshort_step(gk_lshort_step(rest, a.y, b).y, a.x, b).y;
    return rest + (rest < 0 ? b : 0);
}

#endif

#endif
