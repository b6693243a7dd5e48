// Between float64s and floats, ints, int64s and their own bytes.

#if NATIVE_FLOAT64

#if NATIVE_INT64

uvec2 gk_words_of(Long n) { return unpackUint2x32(uint64_t(n)); }

Long gk_of_words(uvec2 words) { return int64_t(packUint2x32(words)); }

#else

uvec2 gk_words_of(Long n) { return uvec2(n.xz) | uvec2(n.yw) << 16; }

Long gk_of_words(uvec2 words) { return vec4(words.xxyy >> uvec4(0, 16, 0, 16) & 65535u); }

#endif

Double gk_lfrom_bits(Long n) { return packDouble2x32(gk_words_of(n)); }

Long gk_dto_bits(Double a) { return gk_of_words(unpackDouble2x32(a)); }

// The barriers keep a driver from dropping a narrowing that is widened again, and from fusing across one.
Double gk_to_float64(float x) { return double(gk_seal(x)); }

float gk_dto_float(Double a) { return gk_pin(float(a)); }

// Adding zero repairs the -0.0 that Mesa's double(int(x)) can give.
Double gk_ito_float64(Int n) { return gk_dadd(double(n), double(ZERO)); }

Double gk_bto_float64(bool c) { return double(gk_pick(c, ONE, ZERO)); }

Int gk_dto_int(Double a) { return Int(int(gk_dpick(gk_disnan(a), 0.0LF, clamp(a, -2147483648.0LF, 2147483647.0LF)))); }

Double gk_lto_float64(Long n) {
    uvec2 words = gk_words_of(n);
    return gk_dadd(double(int(words.y)) * 4294967296.0LF, double(words.x));
}

Long gk_dto_int64(Double a) {
    double whole = gk_dtrunc(a), high = floor(whole * 2.3283064365386963e-10LF);
    uvec2 words = uvec2(uint(gk_dsub(whole, high * 4294967296.0LF)), uint(int(high)));
    uvec2 limit = uvec2(0xffffffffu, 0x7fffffffu) ^ (a < 0.0LF ? 0xffffffffu : 0u);
    words = abs(a) < 9223372036854775808.0LF ? words : limit;
    return gk_of_words(words * uint(!gk_disnan(a)));
}

#else

#if NATIVE_INT64
Long gk_of_digits(vec4 d) { return gk_ifrom_digits(Int(d.x), Int(d.y), Int(d.z), Int(d.w)); }
#else
Long gk_of_digits(vec4 d) { return d; }
#endif

// The digits of a sum of whole floats of either sign, modulo 2^64. The last is within +-2^16.
vec4 gk_sum_digits(vec3 parts) {
    vec4 d = gk_digits_of_whole(parts.x) * ONE + gk_digits_of_whole(parts.y) * ceil(ONE);
    d.x += parts.z;
    d.y += floor(d.x * PER_DIGIT);
    d.z += floor(d.y * PER_DIGIT);
    d.w += floor(d.z * PER_DIGIT);
    return fract(d * PER_DIGIT) * DIGIT;
}

Double gk_lfrom_bits(Long n) {
    vec4 d = gk_ldigits(n) * ONE;
    float unit = gk_pick(d.w < 32768.0, ONE, -ONE), top = gk_pick(d.w < 32768.0, d.w, d.w - 32768.0);
    float biased = floor(top * 0.0625), first = top - 16.0 * biased;
    float k = max(biased, 1.0) - 1023.0, e = floor(k * 0.015625 + 0.5);
    vec3 parts = vec3(gk_pick(biased > 0.0, first + 16.0, first) * DIGIT + d.z, d.yx);
    parts = gk_canonical(parts * vec3(9.5367431640625e-7, 1.4551915228366852e-11, 2.220446049250313e-16));
    Double finite = gk_dfinite(vec4(parts * (gk_pow2(k - 64.0 * e) * unit), e));
    float middle = floor(d.y * PER_BYTE);
    vec2 payload = vec2(gk_pin(d.y - 256.0 * middle) * DIGIT + d.x, d.z * 256.0 + middle + 1.0);
    Double invalid = vec4(NAN, payload * unit, EDGE_EXPONENT + first);
    Double edge = gk_pick4(first + d.x + d.y + d.z > 0.0, invalid, gk_dedge(unit * INF));
    return gk_pick4(biased < 2047.0, finite, edge);
}

Long gk_dto_bits(Double a) {
    vec3 parts = a.xyz * gk_pick(a.x < 0.0, -1.0, 1.0);
    vec2 split = gk_frexp(parts.x);
    float k = max(split.y - float(split.x == 1.0 && parts.y < 0.0), -1022.0 - 64.0 * a.w);
    // The mantissa's leading bit adds one to the exponent, which a subnormal goes without.
    vec4 d = gk_sum_digits(parts * gk_pow2(52.0 - k));
    d.w += (k + 64.0 * a.w + 1022.0) * 16.0;
    vec2 payload = vec2(abs(a.y), max(abs(a.z) - 1.0, 0.0)), upper = floor(payload * vec2(PER_DIGIT, PER_BYTE));
    vec2 lower = payload - upper * vec2(DIGIT, 256.0);
    // A NaN that arithmetic made has no payload, and becomes the usual quiet one.
    float first = gk_pick(gk_isnan(a.x) && a.z == 0.0, 8.0, a.w - EDGE_EXPONENT);
    d = gk_pick4(a.w > 32.0, vec4(lower.x, upper.x + gk_pin(lower.y) * 256.0, upper.y, 32752.0 + first), d);
    d = gk_pick4(a.w < -32.0, vec4(0.0), d);
    return gk_of_digits(vec4(d.xyz, d.w + gk_pick(gk_dsignbit(a), 32768.0, 0.0)));
}

Double gk_to_float64(float x) {
    x = gk_seal(x);
    Double finite = gk_dnormalize(gk_dnormalize(vec4(x, 0.0, 0.0, 0.0)));
    return gk_pick4(gk_isfinite(x) && x != 0.0, vec4(finite.x, 0.0, 0.0, finite.w), gk_dedge(x));
}

float gk_dto_float(Double a) {
    float scale = a.w > 0.0 ? TWO_64 : TWO_MINUS_64, last = gk_pick(a.w > 0.0, INF, ZERO), steps = abs(a.w);
    float x = gk_hold(a.x * (steps > 0.5 ? scale : 1.0));
    return gk_pick(steps > 2.5, a.x * last, gk_hold(x * (steps > 1.5 ? scale : 1.0)));
}

Double gk_ito_float64(Int n) {
#if INT32
    int high = n / 65536;
    vec2 m = gk_quick_sum(float(high) * DIGIT, float(n - high * 65536));
#else
    vec2 m = vec2(gk_seal(n) + ZERO, 0.0);
#endif
    return vec4(m, 0.0, gk_pick(m.x == 0.0, -EDGE_EXPONENT, 0.0));
}

Double gk_bto_float64(bool c) { return gk_pick4(c, vec4(ONE, 0.0, 0.0, 0.0), gk_dedge(ZERO)); }

// The parts of `a` rounded towards zero, and whether their sum is within a power of two.
vec4 gk_dtruncated(Double a, float limit) {
    float unit = gk_pick(a.x < 0.0, -1.0, 1.0);
    vec3 whole = gk_floor_parts(gk_dunscaled(a) * unit);
    return vec4(whole * unit, float(whole.x < limit || whole.x == limit && whole.y < 0.0));
}

Int gk_dto_int(Double a) {
    vec4 whole = gk_dtruncated(a, 2147483648.0);
#if INT32
    float high = floor(whole.x * PER_DIGIT);
    int n = int(high) * 65536 + int(gk_pin(whole.x - high * DIGIT) + whole.y + whole.z);
    int limit = gk_ipick(a.x < 0.0, -2147483647 - 1, 2147483647);
#else
    float n = whole.x + gk_pin(whole.y + whole.z), limit = gk_pick(a.x < 0.0, -2147483648.0, 2147483648.0);
#endif
    return gk_ipick(gk_isnan(a.x), Int(0), gk_ipick(whole.w > 0.0, n, limit));
}

Double gk_lto_float64(Long n) {
    vec4 d = gk_ldigits(n) * ONE;
    bool negative = d.w >= 32768.0;
    d = gk_pick4(negative, vec4(DIGIT, 65535.0, 65535.0, 65535.0) - d, d);
    float upper = floor(d.z * PER_BYTE), high = gk_pin(d.w * 256.0 + upper);
    float middle = gk_pin(gk_pin(d.z - 256.0 * upper) * DIGIT + d.y);
    float low = gk_to_grid(d.x, gk_pow2(gk_frexp(max(high, 1.0)).y + 11.0));
    vec3 parts = gk_canonical(vec3(high * 1099511627776.0, middle * DIGIT, low));
    return gk_dfinite(vec4(parts * gk_pick(negative, -1.0, 1.0), 0.0));
}

Long gk_dto_int64(Double a) {
    vec4 whole = gk_dtruncated(a, 9.223372036854776e18);
    vec4 limit = gk_pick4(a.x < 0.0, vec4(0.0, 0.0, 0.0, 32768.0), vec4(65535.0, 65535.0, 65535.0, 32767.0));
    return gk_of_digits(gk_pick4(gk_isnan(a.x), vec4(0.0), gk_pick4(whole.w > 0.0, gk_sum_digits(whole.xyz), limit)));
}

#endif
