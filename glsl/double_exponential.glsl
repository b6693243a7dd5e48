// exp and its kin in float64. The series in all these files are Chebyshev fits.

// ln 2 in two pieces. The first has 12 bits, so its product with any exponent is exact.
#define REAL_LN2_HEAD 0.693115234375
#define REAL_LN2_TAIL 3.1946184945309415e-05LF
#define REAL_LN2 0.6931471805599453LF
// Beyond this, exp and exp2 overflow or vanish.
#define EXP_LIMIT 1100.0

// exp(r) - 1, for |r| <= 0.35.
Real gk_real_expm1(Real r) {
    Small t = gk_small(r), end = 2.0915433598076003e-09lf;
    end = 2.755727183153613e-07lf + t * (2.5106262550879078e-08lf + t * end);
    end = 2.480158732699005e-05lf + t * (2.755725286336732e-06lf + t * end);
    Real p = gk_real_step(0.00019841269876840357LF, r, gk_of_small(end));
    p = gk_real_step(0.0013888888888883332LF, r, p);
    p = gk_real_step(0.008333333333325551LF, r, p);
    p = gk_real_step(0.04166666666666667LF, r, p);
    p = gk_real_step(0.1666666666666667LF, r, p);
    p = gk_real_step(0.5LF, r, p);
    return gk_real_step(r, gk_real_mul(r, r), p);
}

// The k for which exp(head + tail) = 2^k exp(r) with such an r.
float gk_exp_power(float head, Real tail) {
    float x = gk_pick(abs(head) < EXP_LIMIT, head + gk_lead(tail), clamp(head, -EXP_LIMIT, EXP_LIMIT));
    return floor(x * LOG2_E + 0.5);
}

// exp(r) - 1 for that r.
Real gk_exp_excess(float head, Real tail, float k) {
    Real r = gk_real_add(tail, gk_real_times(REAL_LN2_TAIL, -k));
    r = gk_real_plus(r, gk_pin(gk_seal(head) - k * REAL_LN2_HEAD));
    return gk_real_expm1(gk_real_pick(abs(head) < EXP_LIMIT, r, gk_real(0.0)));
}

float gk_dexp_power(Double a) { return gk_exp_power(gk_dhead(a), gk_dtail(a)); }

Real gk_dexp_excess(Double a, float k) { return gk_exp_excess(gk_dhead(a), gk_dtail(a), k); }

// 2^-k for k >= -60, or a number as negligible.
float gk_inverse_pow2(float k) { return gk_pow2(-min(k, 70.0)); }

// (exp(x) - 1) / 2^k
Real gk_expm1_mantissa(Real excess, float k) { return gk_real_add(gk_real_sum(1.0, -gk_inverse_pow2(k)), excess); }

Double gk_dexp(Double a) {
    float k = gk_dexp_power(a);
    return gk_dunless_nan(gk_dldexp(gk_real_plus(gk_dexp_excess(a, k), 1.0), k), a);
}

Double gk_dexp2(Double a) {
    float head = gk_dhead(a), k = floor(clamp(head, -EXP_LIMIT, EXP_LIMIT) + 0.5);
    Real r = gk_real_mul(gk_real_pick(abs(head) < EXP_LIMIT, gk_dplus(a, -k), gk_real(0.0)), REAL_LN2);
    return gk_dunless_nan(gk_dldexp(gk_real_plus(gk_real_expm1(r), 1.0), k), a);
}

Double gk_dexpm1(Double a) {
    float k = gk_dexp_power(a), down = gk_inverse_pow2(-min(k, 0.0));
    // Below zero the power of two goes into the sum, which is then close to -1.
    Real whole = gk_real_sum(down, -gk_inverse_pow2(max(k, 0.0)));
    Double result = gk_dldexp(gk_real_add(whole, gk_real_scale(gk_dexp_excess(a, k), down)), max(k, 0.0));
    return gk_dunless_nan(gk_dpick(abs(gk_dhead(a)) < 5e-17, a, result), a);
}

Double gk_dsinh(Double a) {
    float k = gk_dexp_power(gk_dabs(a));
    Real excess = gk_dexp_excess(gk_dabs(a), k), m = gk_expm1_mantissa(excess, k);
    Real other = gk_real_scale(gk_real_div(m, gk_real_plus(excess, 1.0)), gk_inverse_pow2(k));
    return gk_dodd(gk_dldexp(gk_real_add(m, other), k - 1.0), a);
}

Double gk_dcosh(Double a) {
    float k = gk_dexp_power(gk_dabs(a));
    Real m = gk_real_plus(gk_dexp_excess(gk_dabs(a), k), 1.0);
    Real sum = gk_real_add(m, gk_real_div(gk_real(gk_inverse_pow2(k + k)), m));
    // Its error must not take a result near 1 below that.
    return gk_dunless_nan(gk_dldexp(gk_real_snap(sum), k - 1.0), a);
}

Double gk_dtanh(Double a) {
    float head = 2.0 * gk_dhead(gk_dabs(a));
    Real tail = gk_real_scale(gk_dtail(gk_dabs(a)), 2.0);
    float k = gk_exp_power(head, tail), two = gk_inverse_pow2(k - 1.0);
    Real m = gk_expm1_mantissa(gk_exp_excess(head, tail, k), k);
    // Close to 1, it is what the result lacks that is worked out, so that it never passes 1.
    Real ratio = gk_real_div(gk_real_pick(k > 1.0, gk_real(-two), m), gk_real_plus(m, two));
    return gk_dodd(gk_dof(gk_real_plus(ratio, float(k > 1.0))), a);
}
