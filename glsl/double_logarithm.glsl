// Logarithms in float64, and the inverse hyperbolic functions.

// The k for which a / 2^k is from sqrt(1/2) to sqrt(2).
float gk_dlog_power(Double a) { return gk_dexponent(a) + float(gk_dhead(gk_dmantissa(a)) > 1.4142135); }

// a / 2^k - 1
Real gk_dlog_fraction(Double a) {
    Double m = gk_dmantissa(a);
    float scale = gk_pick(gk_dhead(m) > 1.4142135, 0.5, 1.0);
    return gk_real_plus(gk_real_scale(gk_dtail(m), scale), gk_dhead(m) * scale - 1.0);
}

// log(1 + f) = 2 atanh(s), arranged so that the errors of s count for little.
Real gk_real_log1p(Real f) {
    Real s = gk_real_div(f, gk_real_plus(f, 2.0)), z = gk_real_mul(s, s);
    Small t = gk_small(z), end = 0.14633188301564665lf;
    end = 0.1818293036962058lf + t * (0.15330359051275128lf + t * end);
    end = 0.22222210565209682lf + t * end;
    Real p = gk_real_step(0.2857142862948635LF, z, gk_of_small(end));
    p = gk_real_step(0.39999999999891717LF, z, p);
    p = gk_real_step(0.666666666666667LF, z, p);
    return gk_real_step(f, s, gk_real_step(-f, z, p));
}

Real gk_real_log(Real f, float k) { return gk_real_add(gk_real_times(REAL_LN2, k), gk_real_log1p(f)); }

// `result`, unless `a` is not a positive finite number.
Double gk_dlog_edges(Double result, Double a) {
    float x = gk_dproxy(a), edge = gk_pick(x == 0.0, -INF, x < 0.0 ? NAN : x);
    return gk_dpick(gk_disfinite(a) && x > 0.0, result, gk_dedge(edge));
}

Double gk_dlog(Double a) { return gk_dlog_edges(gk_dof(gk_real_log(gk_dlog_fraction(a), gk_dlog_power(a))), a); }

Double gk_dlog2(Double a) {
    Real rest = gk_real_mul(gk_real_log1p(gk_dlog_fraction(a)), 1.4426950408889634LF);
    return gk_dlog_edges(gk_dof(gk_real_plus(rest, gk_dlog_power(a))), a);
}

// log10(2) comes in two pieces, so that the result for a power of ten is close enough to be snapped.
Double gk_dlog10(Double a) {
    float k = gk_dlog_power(a);
    Real rest = gk_real_mul(gk_real_log1p(gk_dlog_fraction(a)), 0.4342944819032518LF);
    rest = gk_real_add(rest, gk_real_times(4.605038981195214e-06LF, k));
    return gk_dlog_edges(gk_dof(gk_real_snap(gk_real_plus(rest, k * 0.301025390625))), a);
}

// log(sum) + shift * ln 2, where sum is 1 + f rounded. Near 1 only f has enough bits.
Real gk_log_of_sum(Double sum, Real f, float shift) {
    float k = gk_dlog_power(sum);
    return gk_real_log(gk_real_pick(k == 0.0, f, gk_dlog_fraction(sum)), k + shift);
}

Double gk_dlog1p(Double a) {
    float head = gk_dhead(a);
    Double sum = gk_dpick(abs(head) < 1e18, gk_dof(gk_dplus(a, 1.0)), a);
    Double result = gk_dlog_edges(gk_dof(gk_log_of_sum(sum, gk_dreal(a), 0.0)), sum);
    return gk_dunless_nan(gk_dpick(abs(head) < 5e-17, a, result), a);
}

// log(1 + f), or log(2 a) where `a` is so large that f was not worked out.
Double gk_dlog1p_or_twice(Real f, Double a) {
    bool large = gk_dhead(a) > 268435456.0;
    Real result = gk_log_of_sum(gk_dpick(large, a, gk_dof(gk_real_plus(f, 1.0))), f, float(large));
    return gk_dpick(gk_disfinite(a), gk_dof(result), a);
}

Double gk_dasinh(Double a) {
    Real x = gk_dreal(gk_dabs(a)), square = gk_real_mul(x, x);
    Real f = gk_real_add(x, gk_real_div(square, gk_real_plus(gk_real_sqrt(gk_real_plus(square, 1.0)), 1.0)));
    return gk_dodd(gk_dlog1p_or_twice(f, gk_dabs(a)), a);
}

Double gk_dacosh(Double a) {
    Real t = gk_dplus(a, -1.0), f = gk_real_add(t, gk_real_sqrt(gk_real_mul(t, gk_real_plus(t, 2.0))));
    return gk_dpick(gk_lead(t) < 0.0, gk_dedge(NAN), gk_dlog1p_or_twice(f, a));
}

Double gk_datanh(Double a) {
    Real gap = -gk_dplus(gk_dabs(a), -1.0), f = gk_real_div(gk_real_scale(gk_dreal(gk_dabs(a)), 2.0), gap);
    Double size = gk_dof(gk_real_scale(gk_log_of_sum(gk_dof(gk_real_plus(f, 1.0)), f, 0.0), 0.5));
    float room = gk_lead(gap);
    return gk_dodd(gk_dpick(room > 0.0, size, gk_dedge(room == 0.0 ? INF : NAN)), a);
}
