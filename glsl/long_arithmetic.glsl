// Sums, products, powers and comparisons of int64s, which wrap. long_digits.glsl describes a Long.

#if NATIVE_INT64

inline Long gk_ladd(Long a, Long b) { return a + b; }
inline Long gk_lsub(Long a, Long b) { return a - b; }
inline Long gk_lmul(Long a, Long b) { return a * b; }
inline Long gk_lneg(Long a) { return -a; }

bool gk_lis_negative(Long a) { return a < Long(0); }

bool gk_llt(Long a, Long b) { return a < b; }

#else

// The Long of whole columns within +-2^23.
Long gk_lcarry(vec4 columns) {
    vec4 s = columns * PER_DIGIT;
    s.y += floor(s.x) * PER_DIGIT;
    s.z += floor(s.y) * PER_DIGIT;
    s.w += floor(s.z) * PER_DIGIT;
    return fract(s) * DIGIT;
}

// Each column in the next higher place.
vec4 gk_lraise(vec4 a) { return vec4(0.0, a.x, a.y, a.z); }

Long gk_ladd(Long a, Long b) { return gk_lcarry(a + b); }
Long gk_lsub(Long a, Long b) { return gk_lcarry(a - b); }
Long gk_lneg(Long a) { return gk_lcarry(-a); }

#if INT32 && ES300

Long gk_lmul(Long a, Long b) {
    uvec4 x = uvec4(ivec4(a)), y = uvec4(ivec4(b));
    uint low = x.x * y.x, first = x.y * y.x + (low >> 16), second = x.x * y.y + (first & 65535u);
    uint high = x.y * y.y + (first >> 16) + (second >> 16);
    high += (x.x | x.y << 16) * (y.z | y.w << 16) + (x.z | x.w << 16) * (y.x | y.y << 16);
    return vec4(ivec4(uvec4(low, second, high, high >> 16) & 65535u));
}

#else

// The four lowest columns of a long multiplication.
vec4 gk_lcolumns(vec4 a, vec4 b) {
    return vec4(a.x * b.x, a.x * b.y + a.y * b.x, a.x * b.z + a.y * b.y + a.z * b.x,
                a.x * b.w + a.y * b.z + a.z * b.y + a.w * b.x);
}

// Byte by byte, so that no column passes 2^19.
Long gk_lmul(Long a, Long b) {
    vec4 a_low = fract(a * PER_BYTE) * 256.0, a_high = floor(a * PER_BYTE);
    vec4 b_low = fract(b * PER_BYTE) * 256.0, b_high = floor(b * PER_BYTE);
    vec4 middle = (gk_lcolumns(a_low, b_high) + gk_lcolumns(a_high, b_low)) * PER_BYTE;
    vec4 above = gk_lcolumns(a_high, b_high) + floor(middle);
    return gk_lcarry(gk_lcolumns(a_low, b_low) + fract(middle) * DIGIT + gk_lraise(above));
}

#endif

bool gk_lis_negative(Long a) { return a.w >= 32768.0; }

// Each weight is more than all the lower ones together, so the highest digit that differs decides.
bool gk_llt(Long a, Long b) {
    vec4 differences = vec4(a.x - b.x, a.y - b.y, a.z - b.z, gk_signed_digit(a.w) - gk_signed_digit(b.w));
    return dot(clamp(differences, -1.0, 1.0), vec4(1.0, 2.0, 4.0, 8.0)) < 0.0;
}

#endif

bool gk_leq(Long a, Long b) { return a == b; }
bool gk_lne(Long a, Long b) { return a != b; }
bool gk_lgt(Long a, Long b) { return gk_llt(b, a); }
bool gk_lle(Long a, Long b) { return !gk_llt(b, a); }
bool gk_lge(Long a, Long b) { return !gk_llt(a, b); }

Long gk_labs(Long a) { return gk_lpick(gk_lis_negative(a), gk_lneg(a), a); }
Long gk_lmin(Long a, Long b) { return gk_lpick(gk_llt(a, b), a, b); }
Long gk_lmax(Long a, Long b) { return gk_lpick(gk_llt(a, b), b, a); }

Long gk_lsmall(float digit) { return gk_ifrom_digits(Int(digit), Int(0), Int(0), Int(0)); }

// The factor that a bit of an exponent stands for.
Long gk_lpow_bit(Long power, float bits) { return gk_lpick(gk_is_odd(floor(bits)), power, gk_lsmall(1.0)); }

// (1 + u)^n, where 256 divides u. That leaves eight terms of the binomial series, which Horner's rule
// sums over the odd part of 7!, 315. The last factor is the inverse of that.
Long gk_lpow_near_one(Long u, Long n) {
    Long w1 = gk_lmul(n, u), w2 = gk_lsub(w1, u), w3 = gk_lsub(w2, u), w4 = gk_lsub(w3, u);
    Long w5 = gk_lsub(w4, u), w6 = gk_lsub(w5, u), w7 = gk_lsub(w6, u);
    Long sum = gk_ladd(gk_lsmall(7.0), w7);
    sum = gk_ladd(gk_lsmall(21.0), gk_lmul(gk_lshr_digit(w6, 1), sum));
    sum = gk_ladd(gk_lsmall(105.0), gk_lmul(w5, sum));
    sum = gk_ladd(gk_lsmall(105.0), gk_lmul(gk_lshr_digit(w4, 2), sum));
    sum = gk_ladd(gk_lsmall(315.0), gk_lmul(w3, sum));
    sum = gk_ladd(gk_lsmall(315.0), gk_lmul(gk_lshr_digit(w2, 1), sum));
    sum = gk_ladd(gk_lsmall(315.0), gk_lmul(w1, sum));
    return gk_lmul(sum, gk_ifrom_digits(Int(12275), Int(62207), Int(65327), Int(12274)));
}

// Square and multiply, for six bits. The 64th power of an even base is 0, and that of an odd one is near 1.
Long gk_lpow(Long a, Long n) {
    Long one = gk_lsmall(1.0), a2 = gk_lmul(a, a), a4 = gk_lmul(a2, a2), a8 = gk_lmul(a4, a4);
    Long a16 = gk_lmul(a8, a8), a32 = gk_lmul(a16, a16), rest = gk_lshr_digit(n, 6);
    float bits = gk_ldigits(n).x;
    Long power = gk_lmul(gk_lpow_bit(a, bits), gk_lpow_bit(a2, bits * 0.5));
    power = gk_lmul(power, gk_lmul(gk_lpow_bit(a4, bits * 0.25), gk_lpow_bit(a8, bits * 0.125)));
    power = gk_lmul(power, gk_lmul(gk_lpow_bit(a16, bits * 0.0625), gk_lpow_bit(a32, bits * 0.03125)));
    Long odd = gk_lpow_near_one(gk_lsub(gk_lmul(a32, a32), one), rest);
    Long even = gk_lpick(gk_leq(rest, Long(0)), one, Long(0));
    power = gk_lmul(power, gk_lpick(gk_is_odd(gk_ldigits(a).x), odd, even));
    // A negative power truncates to 0, unless the base is +-1.
    bool negative = gk_lis_negative(n), unit = gk_leq(gk_labs(a), one);
    return gk_lpick(negative && !unit, Long(0), power);
}
