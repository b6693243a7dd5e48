// Shifts and bit operators on int64s. A shift by 64 or more, or by a negative count, leaves only the sign.
// Where int64s are emulated, the compiler applies &, | and ^ to their digits.

#if NATIVE_INT64

inline Long gk_lbitand(Long a, Long b) { return a & b; }
inline Long gk_lbitor(Long a, Long b) { return a | b; }
inline Long gk_lbitxor(Long a, Long b) { return a ^ b; }

Long gk_lshr_digit(Long a, int count) { return a >> count; }

// The count is hidden, since NVIDIA gets (a << 32) + (a << 63) wrong where it sees both.
Long gk_lshl(Long a, Long n) { return gk_lpick(uint64_t(n) < 64UL, a << (int(n) & 63 | int(ZERO)), Long(0)); }

Long gk_lshr(Long a, Long n) { return a >> int(gk_lpick(uint64_t(n) < 64UL, n, Long(63))); }

#else

// By at most 16 bits.
Long gk_lshr_digit(Long a, int count) {
    float scale = gk_opaque(gk_pow2(-float(count))), fill = gk_lis_negative(a) ? 65535.0 : 0.0;
    return floor(a * scale) + fract(vec4(a.y, a.z, a.w, fill) * scale) * DIGIT;
}

// n, or 64 if it is no count below that.
float gk_lcount(Long n) { return gk_pick(n.y + n.z + n.w > 0.0, 64.0, min(n.x, 64.0)); }

Long gk_lshl(Long a, Long n) {
    float count = gk_lcount(n);
    vec4 scaled = a * gk_opaque(gk_pow2(fract(count * 0.0625) * 16.0 - 16.0));
    a = fract(scaled) * DIGIT + gk_lraise(floor(scaled));
    a = gk_lpick(fract(count * 0.03125) >= 0.5, gk_lraise(a), a);
    return gk_lpick(count < 32.0, a, gk_lpick(count < 64.0, vec4(0.0, 0.0, a.x, a.y), vec4(0.0)));
}

Long gk_lshr(Long a, Long n) {
    float count = min(gk_lcount(n), 63.0), fill = gk_lis_negative(a) ? 65535.0 : 0.0;
    a = gk_lshr_digit(a, int(fract(count * 0.0625) * 16.0));
    a = gk_lpick(fract(count * 0.03125) >= 0.5, vec4(a.y, a.z, a.w, fill), a);
    return gk_lpick(count < 32.0, a, vec4(a.z, a.w, fill, fill));
}

#endif
