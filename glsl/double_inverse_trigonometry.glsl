// atan, atan2, asin and acos in float64.

// The angle of the point (x, y), or (-x, y) if `behind`. Neither is negative, and one is positive.
Real gk_real_angle(Real y, Real x, bool behind) {
    bool steep = gk_lead(y) > gk_lead(x);
    Real rise = gk_real_pick(steep, x, y), run = gk_real_pick(steep, y, x);
    // Turn back by the angle whose tangent is 0, 1/2 or 1.
    bool some = gk_lead(rise) > 0.26 * gk_lead(run), most = gk_lead(rise) > 0.72 * gk_lead(run);
    float slope = gk_pick(most, 1.0, some ? 0.5 : 0.0);
    Real turned = gk_real_pick(most, 0.7853981633974483LF, gk_real_pick(some, 0.4636476090008061LF, 0.0LF));
    Real s = gk_real_div(gk_real_add(rise, gk_real_scale(run, -slope)), gk_real_add(run, gk_real_scale(rise, slope)));
    Real z = gk_real_mul(s, s);
    Small t = gk_small(z), end = -0.0401658377889452lf;
    end = -0.06656579675802815lf + t * (0.05731728319864919lf + t * end);
    end = -0.0909089980769496lf + t * (0.0769190957124653lf + t * end);
    Real p = gk_real_step(0.1111111098910275LF, z, gk_of_small(end));
    p = gk_real_step(-0.1428571428490917LF, z, p);
    p = gk_real_step(0.1999999999999795LF, z, p);
    p = gk_real_step(-0.3333333333333333LF, z, p);
    Real angle = gk_real_add(turned, gk_real_step(s, gk_real_mul(s, z), p));
    Real axis = gk_real_scale(REAL_HALF_PI, gk_pick(steep, 1.0, behind ? 2.0 : 0.0));
    return gk_real_add(axis, gk_real_pick(steep != behind, -angle, angle));
}

Double gk_datan(Double a) {
    return gk_dodd(gk_dof(gk_real_angle(gk_dreal(gk_dabs(a)), gk_real(1.0), false)), a);
}

Double gk_datan2(Double a, Double b) {
    // A zero rise is smaller than any run, even a zero one.
    float gap = gk_pick(gk_dproxy(a) == 0.0, -FAR_EXPONENT, gk_dexponent(a) - gk_dexponent(b));
    bool behind = gk_dsignbit(b);
    Real y = gk_real_scale(gk_dreal(gk_dmantissa(a)), gk_pow2(clamp(gap, -60.0, 60.0)));
    Real angle = gk_real_angle(y, gk_dreal(gk_dmantissa(b)), behind);
    // So small an angle is its own tangent.
    Double size = gk_dldexp(angle, gk_pick(behind, 0.0, min(gap + 60.0, 0.0)));
    return gk_dunless_nan(gk_dunless_nan(gk_dcopysign(size, a), b), a);
}

// 1 - a * a
Real gk_dcosquare(Double a) {
    return gk_real_add(gk_real_plus(gk_real_product(gk_dhead(a), -gk_dhead(a)), 1.0), -gk_dsquare_excess(a));
}

// `angle`, unless `a` is no sine.
Double gk_darc(Real angle, Double a) {
    return gk_dpick(gk_dle(gk_dabs(a), gk_dof(gk_real(1.0))), gk_dof(angle), gk_dedge(NAN));
}

Double gk_dasin(Double a) {
    return gk_dodd(gk_darc(gk_real_angle(gk_dreal(gk_dabs(a)), gk_real_sqrt(gk_dcosquare(a)), false), a), a);
}

Double gk_dacos(Double a) {
    return gk_darc(gk_real_angle(gk_real_sqrt(gk_dcosquare(a)), gk_dreal(gk_dabs(a)), gk_dproxy(a) < 0.0), a);
}
