// Rounding float64s to whole numbers. All of these are exact.

#if NATIVE_FLOAT64

Double gk_dfloor(Double a) { return gk_dcopysign(floor(a), a); }

Double gk_dtrunc(Double a) { return gk_dcopysign(floor(abs(a)), a); }

// Mesa's roundEven changes odd numbers from 2^52 on, and makes 1 of the last number below a half.
Double gk_drint(Double a) {
    Double whole = gk_dpick(abs(a) < 0.5LF, 0.0LF, roundEven(a));
    return gk_dpick(abs(a) < 4503599627370496.0LF, gk_dcopysign(whole, a), a);
}

#else

// The parts of `a` without their exponent, if 2^-96 <= |a| < 2^96. Others become +-1e30 or +-1e-30, or stay 0.
vec3 gk_dunscaled(Double a) {
    float scale = gk_pick(a.w > 0.5, TWO_64, a.w < -0.5 ? TWO_MINUS_64 : 1.0);
    float far = sign(a.x) * (a.w > 0.0 ? 1e30 : 1e-30);
    return gk_pick4(abs(a.w) > 1.5, vec4(far, 0.0, 0.0, 0.0), a * scale).xyz;
}

// The first part with a fraction decides, and those after it go.
vec3 gk_floor_parts(vec3 parts) {
    vec3 whole = floor(parts);
    bool first = whole.x == parts.x, second = first && whole.y == parts.y;
    return vec3(whole.x, gk_pick(first, whole.y, 0.0), gk_pick(second, whole.z, 0.0));
}

bool gk_is_odd_sum(vec3 whole) { return gk_is_odd(whole.x) != (gk_is_odd(whole.y) != gk_is_odd(whole.z)); }

// What `a` was rounded to, given its parts.
Double gk_dwhole(Double a, vec3 whole) {
    return gk_pick4(a.w > 1.5 || a.x == 0.0, a, gk_dfinite(vec4(gk_canonical(whole), 0.0)));
}

Double gk_dfloor(Double a) { return gk_dwhole(a, gk_floor_parts(gk_dunscaled(a))); }

Double gk_dtrunc(Double a) { return gk_dcopysign(gk_dfloor(gk_dabs(a)), a); }

Double gk_drint(Double a) {
    Double size = gk_dabs(a);
    vec3 parts = gk_dunscaled(size), whole = gk_floor_parts(parts);
    vec2 cut = gk_pick2(whole.x != parts.x, parts.xy, gk_pick2(whole.y != parts.y, parts.yz, vec2(parts.z, 0.0)));
    float middle = gk_pin(floor(cut.x) + 0.5);
    bool odd = gk_is_odd_sum(whole);
    bool up = cut.x > middle || cut.x == middle && (cut.y > 0.0 || cut.y == 0.0 && odd);
    return gk_dcopysign(gk_dwhole(size, vec3(whole.xy, whole.z + float(up))), a);
}

#endif

Double gk_dceil(Double a) { return gk_dneg(gk_dfloor(gk_dneg(a))); }

#if NATIVE_FLOAT64

bool gk_dis_whole(Double a) { return abs(a) >= 4503599627370496.0LF || floor(a) == a; }

// Of a whole number.
bool gk_dis_odd(Double a) { return !gk_dis_whole(a * 0.5LF); }

#else

bool gk_dis_whole(Double a) {
    vec3 parts = gk_dunscaled(a), whole = floor(parts);
    return whole.x == parts.x && whole.y == parts.y && whole.z == parts.z;
}

bool gk_dis_odd(Double a) { return gk_is_odd_sum(gk_dunscaled(a)); }

#endif
