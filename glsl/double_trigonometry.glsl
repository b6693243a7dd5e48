// sin, cos and tan in float64. The `_near` forms are for |a| <= DOUBLE_NEAR_LIMIT, or NaN.

Small gk_small_pick(bool c, Small a, Small b) { return c ? a : b; }

// sin(r) or cos(r), for |r| <= pi / 4.
Real gk_real_sine(Real r, bool cosine) {
    Real z = gk_real_mul(r, r), first = gk_real_pick(cosine, gk_real(1.0), r);
    Small t = gk_small(z);
    Small end = gk_small_pick(cosine, -1.1367476269782768e-11lf, -7.586389554705215e-13lf);
    end = gk_small_pick(cosine, 2.087587785361131e-09lf, 1.6058526388142101e-10lf) + t * end;
    end = gk_small_pick(cosine, -2.7557315510146373e-07lf, -2.505210619936182e-08lf) + t * end;
    Real p = gk_real_step(gk_real_pick(cosine, 2.4801587293531266e-05LF, 2.7557319219243677e-06LF), z, gk_of_small(end));
    p = gk_real_step(gk_real_pick(cosine, -0.0013888888888880567LF, -0.0001984126984126494LF), z, p);
    p = gk_real_step(gk_real_pick(cosine, 0.04166666666666664LF, 0.008333333333333331LF), z, p);
    p = gk_real_step(gk_real_pick(cosine, -0.5LF, -0.16666666666666666LF), z, p);
    return gk_real_step(first, first, gk_real_mul(z, p));
}

// `result`, unless `a` is not finite.
Double gk_dperiodic(Real result, Double a) { return gk_dpick(gk_disfinite(a), gk_dof(result), gk_dedge(NAN)); }

// sin(a + shift * pi / 2)
Double gk_dsin_shifted(Double a, Reduced reduced, float shift) {
    float k = gk_reduced_count(reduced) + shift;
    Real size = gk_real_sine(gk_reduced_angle(reduced), gk_is_odd(k));
    return gk_dperiodic(gk_real_pick(fract(k * 0.25) < 0.5, size, -size), a);
}

Double gk_dunless_tiny(Double result, Double a) { return gk_dpick(abs(gk_dhead(a)) < 7e-9, a, result); }

Double gk_dtan_reduced(Double a, Reduced reduced) {
    bool odd = gk_is_odd(gk_reduced_count(reduced));
    Real sine = gk_real_sine(gk_reduced_angle(reduced), false), cosine = gk_real_sine(gk_reduced_angle(reduced), true);
    Real ratio = gk_real_div(gk_real_pick(odd, -cosine, sine), gk_real_pick(odd, sine, cosine));
    return gk_dunless_tiny(gk_dperiodic(ratio, a), a);
}

Double gk_dsin(Double a) { return gk_dunless_tiny(gk_dsin_shifted(a, gk_dreduce(a), 0.0), a); }

Double gk_dcos(Double a) { return gk_dsin_shifted(a, gk_dreduce(a), 1.0); }

Double gk_dtan(Double a) { return gk_dtan_reduced(a, gk_dreduce(a)); }

Double gk_dsin_near(Double a) { return gk_dunless_tiny(gk_dsin_shifted(a, gk_dreduce_near(a), 0.0), a); }

Double gk_dcos_near(Double a) { return gk_dsin_shifted(a, gk_dreduce_near(a), 1.0); }

Double gk_dtan_near(Double a) { return gk_dtan_reduced(a, gk_dreduce_near(a)); }
