// erf and erfc in float64.

// A step of Horner's rule whose terms have any sizes.
Real gk_real_any_step(Real c, Real x, Real p) { return gk_real_add(c, gk_real_mul(x, p)); }

// (1 + 2 x) exp(x^2) erfc(x), which stays between 1 and 1.3, given u = (x - 4) / (x + 4) for x from 0 to 28.
Real gk_erfc_factor(Real u) {
    Small t = gk_small(u), end = 1.263782858042137e-09lf;
    end = -1.4091982822555755e-08lf + t * (1.868487385473519e-09lf + t * end);
    end = 1.1005996198640057e-07lf + t * (-1.799947545903142e-08lf + t * end);
    end = -8.254699744871162e-07lf + t * (7.471952780500971e-08lf + t * end);
    end = 5.709784760966506e-06lf + t * (2.9377854943443786e-07lf + t * end);
    Real p = gk_real_any_step(-1.1222046316669005e-05LF, u, gk_of_small(end));
    p = gk_real_any_step(-2.439924428312988e-05LF, u, p);
    p = gk_real_any_step(0.00015062169704678355LF, u, p);
    p = gk_real_any_step(-0.00019925668432389153LF, u, p);
    p = gk_real_any_step(-0.0007577732973669146LF, u, p);
    p = gk_real_any_step(0.005031969975753176LF, u, p);
    p = gk_real_any_step(-0.01619773405599449LF, u, p);
    p = gk_real_any_step(0.03716751553777026LF, u, p);
    p = gk_real_any_step(-0.0663303658124095LF, u, p);
    p = gk_real_any_step(0.09373283499833023LF, u, p);
    p = gk_real_any_step(-0.10103906603629459LF, u, p);
    p = gk_real_any_step(0.06809705425469323LF, u, p);
    p = gk_real_any_step(0.015379652102619558LF, u, p);
    p = gk_real_any_step(-0.13962111684056253LF, u, p);
    p = gk_real_any_step(1.2329951186255526LF, u, p);
    return p;
}

// erfc(a), for an `a` that is not negative.
Double gk_derfc_upper(Double a) {
    a = gk_dpick(gk_dhead(a) < 28.0, a, gk_dof(gk_real(28.0)));
    Real x = gk_dreal(a), square = gk_real_product(gk_dhead(a), -gk_dhead(a));
    Real tail = gk_real_add(gk_real_rest(square), -gk_dsquare_excess(a));
    float k = gk_exp_power(gk_lead(square), tail);
    Real factor = gk_erfc_factor(gk_real_div(gk_real_plus(x, -4.0), gk_real_plus(x, 4.0)));
    factor = gk_real_step(factor, factor, gk_exp_excess(gk_lead(square), tail, k));
    return gk_dldexp(gk_real_div(factor, gk_real_plus(x, 0.5)), k - 1.0);
}

// erf(x) / x, for |x| <= 1/2.
Real gk_erf_ratio(Real x) {
    Real z = gk_real_mul(x, x);
    Small t = gk_small(z), end = 1.472521125226674e-06lf;
    end = 0.00012053332795966865lf + t * (-1.4845787890421724e-05lf + t * end);
    Real p = gk_real_step(-0.0008548297707906897LF, z, gk_of_small(end));
    p = gk_real_step(0.0052239773725259965LF, z, p);
    p = gk_real_step(-0.026866170632859LF, z, p);
    p = gk_real_step(0.11283791670925271LF, z, p);
    p = gk_real_step(-0.3761263890318347LF, z, p);
    p = gk_real_step(1.1283791670955126LF, z, p);
    return p;
}

Double gk_derf(Double a) {
    Double near = gk_dmul(a, gk_dof(gk_erf_ratio(gk_dreal(a))));
    Double far = gk_dof(gk_real_plus(-gk_dreal(gk_derfc_upper(gk_dabs(a))), 1.0));
    return gk_dunless_nan(gk_dpick(abs(gk_dhead(a)) < 0.5, near, gk_dwith_sign(far, gk_dproxy(a) < 0.0)), a);
}

Double gk_derfc(Double a) {
    Double upper = gk_derfc_upper(gk_dabs(a));
    Real x = gk_dreal(a);
    bool near = abs(gk_dhead(a)) < 0.5;
    Real taken = gk_real_pick(near, gk_real_mul(x, gk_erf_ratio(x)), gk_dreal(upper));
    Double lower = gk_dof(gk_real_plus(-taken, near ? 1.0 : 2.0));
    return gk_dunless_nan(gk_dpick(gk_dhead(a) < 0.5, lower, upper), a);
}
