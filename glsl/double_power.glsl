// Powers and roots in float64. They are exact where the result is a float32, and whole powers of whole
// numbers are exact below 2^REAL_BITS.

// The float c nearest to exp(355 j / 4096), which is about 2^(j / 8), and what log(c) exceeds that
// exponent by, as two floats.
vec4 gk_eighth_root(float j) {
    bool odd = gk_is_odd(j), second = gk_is_odd(floor(j * 0.5));
    vec4 a = gk_pick4(odd, vec4(1.0905367, 5.0976347e-08, 6.445404e-16, 0.0),
                      vec4(1.0, 0.0, 0.0, 0.0));
    vec4 b = gk_pick4(odd, vec4(1.2969427, -3.17547e-08, -1.4516444e-15, 0.0),
                      vec4(1.1892703, 4.665828e-08, 3.0582037e-16, 0.0));
    vec4 c = gk_pick4(odd, vec4(1.5424154, 7.2323005e-09, -4.7057355e-17, 0.0),
                      vec4(1.4143636, 5.8011276e-09, -1.6459522e-16, 0.0));
    vec4 d = gk_pick4(odd, vec4(1.8343487, 2.1825862e-08, -7.273209e-16, 0.0),
                      vec4(1.6820605, -1.308184e-08, 2.868983e-16, 0.0));
    return gk_pick4(j > 3.5, second ? d : c, second ? b : a);
}

// 2 atanh(s) - 2 s, for |s| <= 0.0223.
Real gk_real_atanh_excess(Real s) {
    Real z = gk_real_mul(s, s);
    Small t = gk_small(z), end = 0.1820106250076227lf;
    end = 0.2857142857293252lf + t * (0.2222221380094301lf + t * end);
    Real p = gk_real_step(0.3999999999999991LF, z, gk_of_small(end));
    p = gk_real_step(0.6666666666666666LF, z, p);
    return gk_real_mul(gk_real_mul(s, z), p);
}

// The tail of s = (m - c) / (m + c), given its head and m = c + gap + tail. The terms cancel exactly.
Real gk_ratio_tail(float s, float c, float gap, Real tail) {
    Real rest = gk_real_cancel(gk_real_plus(gk_real_product(-2.0 * c, s), gap), tail);
    rest = gk_real_add(gk_real_cancel(rest, gk_real_product(-s, gap)), gk_real_times(tail, -s));
    return gk_real_div(rest, gk_real_add(gk_real_sum(2.0 * c, gap), tail));
}

// exp(b * (head + tail)), which is rounded to a whole number if it is known to be one.
Double gk_dexp_of_product(Double b, float head, Real tail, bool whole) {
    Real product = gk_real_product(gk_dhead(b), head);
    Real rest = gk_real_add(gk_real_rest(product), gk_real_times(gk_dtail(b), head));
    rest = gk_real_add(rest, gk_real_mul(gk_dreal(b), tail));
    float k = gk_exp_power(gk_lead(product), rest), bits = clamp(k, 0.0, REAL_BITS);
    Real m = gk_real_plus(gk_exp_excess(gk_lead(product), rest, k), 1.0);
    Real rounded = gk_real_scale(gk_real_rint(gk_real_scale(m, gk_pow2(bits))), gk_pow2(-bits));
    return gk_dldexp(gk_real_pick(whole && k == bits, rounded, gk_real_snap(m)), k);
}

// The exponent multiplies the logarithm's error by up to 745, so that needs 11 more bits than a Real has.
Double gk_dpow(Double a, Double b) {
    Double m = gk_dmantissa(a);
    float eighths = floor(log2(gk_dhead(m)) * 8.0 + 0.5), scale = eighths > 7.5 ? 0.5 : 1.0;
    float j = eighths > 7.5 ? 0.0 : eighths, k = gk_dexponent(a) + float(eighths > 7.5);
    vec4 root = gk_eighth_root(j);
    Real tail = gk_real_scale(gk_dtail(m), scale);
    float gap = gk_pin(gk_dhead(m) * scale - root.x);
    // A driver may fuse a rounded product like this one into some of the exact sums that take it.
    float s = gk_opaque((gap + gk_lead(tail)) / (2.0 * root.x + gap));
    Real s_tail = gk_ratio_tail(s, root.x, gap, tail);
    vec2 sum = gk_exact_sum(k * REAL_LN2_HEAD + j * 0.086669921875, 2.0 * s);
    Real rest = gk_real_add(gk_real_sum(root.y, root.z), gk_real_scale(s_tail, 2.0));
    rest = gk_real_add(gk_real_plus(rest, sum.y), gk_real_times(REAL_LN2_TAIL, k));
    rest = gk_real_add(rest, gk_real_atanh_excess(gk_real_plus(s_tail, s)));

    float x = gk_dproxy(a), y = gk_dproxy(b);
    bool whole = gk_dis_whole(b), odd = gk_dis_odd(b), edge = x == 0.0 || abs(x) == INF;
    Double size = gk_dexp_of_product(b, sum.x, rest, gk_dis_whole(a) && whole && y > 0.0);
    size = gk_dpick(edge, gk_dedge((x == 0.0) == (y < 0.0) ? INF : ZERO), size);
    Double one = gk_dof(gk_real(ONE)), result = gk_dwith_sign(size, gk_dsignbit(a) && whole && odd);
    result = gk_dpick(x < 0.0 && !edge && !whole, gk_dedge(NAN), result);
    result = gk_dunless_nan(gk_dunless_nan(result, b), a);
    return gk_dpick(y == 0.0, one, gk_dpick(gk_deq(a, one) != gk_deq(b, one), a, result));
}

// |a| / 2^k, or a number as negligible, for a k that is not below its exponent.
Real gk_dshifted(Double a, float k) {
    return gk_real_scale(gk_dreal(gk_dmantissa(a)), gk_pow2(max(gk_dexponent(a) - k, -60.0)));
}

Double gk_dhypot(Double a, Double b) {
    float gap = gk_dexponent(a) - gk_dexponent(b), k = max(gk_dexponent(a), gk_dexponent(b));
    Real x = gk_dshifted(a, k), y = gk_dshifted(b, k);
    Double result = gk_dldexp(gk_real_sqrt(gk_real_add(gk_real_mul(x, x), gk_real_mul(y, y))), k);
    result = gk_dpick(abs(gap) > 28.0, gk_dabs(gk_dpick(gap > 0.0, a, b)), result);
    bool first = gk_disinf(a), second = gk_disinf(b);
    return gk_dpick(first || second, gk_dedge(INF), gk_dunless_nan(gk_dunless_nan(result, b), a));
}

// float32's cube root, and two terms of its correction.
Double gk_dcbrt(Double a) {
    float e = gk_dexponent(a), k = floor((e + 0.5) * 0.333333333);
    Real m = gk_real_scale(gk_dreal(gk_dmantissa(a)), gk_pow2(e - 3.0 * k));
    float root = gk_opaque(gk_cbrt(gk_lead(m)));
    Real square = gk_real_product(root, root);
    Real q = gk_real_div(gk_real_cancel(m, gk_real_times(square, -root)), gk_real_times(square, 3.0));
    q = gk_real_plus(q, -gk_lead(q) * gk_lead(q) / root);
    Double size = gk_dldexp(gk_real_snap(gk_real_plus(q, root)), k);
    return gk_dpick(abs(e) < FAR_EXPONENT, gk_dwith_sign(size, gk_dproxy(a) < 0.0), a);
}
