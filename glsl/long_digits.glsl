// int64, taken apart and converted.
//
// An emulated Long is its four digits in base 65,536, lowest first, in two's complement. The digits are
// floats, since a device need not have 32-bit ints. Every sum of them stays below 2^24 however it is
// grouped, and every scale is a power of two, so no optimiser can change a result. A remainder is always
// taken with `fract`, which a later product cannot be distributed over.

#define DIGIT 65536.0
#define PER_DIGIT 1.52587890625e-5
#define PER_BYTE 0.00390625

vec4 gk_digits_of_whole(float x) {
    vec4 shifted = floor(x * vec4(1.0, PER_DIGIT, 2.3283064365386963e-10, 3.552713678800501e-15));
    return fract(shifted * PER_DIGIT) * DIGIT;
}

#if NATIVE_INT64

Long gk_ifrom_digits(Int a, Int b, Int c, Int d) { return packInt2x32(ivec2(a, c) | ivec2(b, d) << 16); }

Int gk_ldigit0(Long a) { return Int(unpackInt2x32(a).x & 65535); }
Int gk_ldigit1(Long a) { return Int(unpackInt2x32(a).x >> 16 & 65535); }
Int gk_ldigit2(Long a) { return Int(unpackInt2x32(a).y & 65535); }
Int gk_ldigit3(Long a) { return Int(unpackInt2x32(a).y >> 16 & 65535); }

vec4 gk_ldigits(Long a) { return vec4(gk_ldigit0(a), gk_ldigit1(a), gk_ldigit2(a), gk_ldigit3(a)); }

Long gk_ito_int64(Int n) { return Long(int(n)); }

// Mesa 22 crashes on `clamp` of an int64 between constants, so no built-in min or max is used on one.
Long gk_lclamp(Long a, Long low, Long high) { return gk_lmin(gk_lmax(a, low), high); }

#if INT32
int gk_lto_int(Long a) { return int(gk_lclamp(a, Long(-2147483647 - 1), Long(2147483647))); }
#else
float gk_lto_int(Long a) { return float(int(gk_lclamp(a, Long(-16777216), Long(16777216)))); }
#endif

#else

Long gk_ifrom_digits(Int a, Int b, Int c, Int d) { return vec4(float(a), float(b), float(c), float(d)); }

Int gk_ldigit0(Long a) { return Int(a.x); }
Int gk_ldigit1(Long a) { return Int(a.y); }
Int gk_ldigit2(Long a) { return Int(a.z); }
Int gk_ldigit3(Long a) { return Int(a.w); }

vec4 gk_ldigits(Long a) { return a; }

// A digit as the highest of a signed number.
float gk_signed_digit(float digit) { return gk_pick(digit < 32768.0, digit, digit - DIGIT); }

#if INT32
Long gk_ito_int64(int n) {
    int low = gk_imod_pow2(n, 65536);
    float high = float(n - low) * PER_DIGIT, fill = n < 0 ? 65535.0 : 0.0;
    return vec4(float(low), fract(high * PER_DIGIT) * DIGIT, fill, fill);
}
#else
Long gk_ito_int64(float n) { return gk_digits_of_whole(n); }
#endif

Int gk_lto_int(Long a) {
    bool fits = a.z + a.w == (a.y < 32768.0 ? 0.0 : 131070.0);
    vec2 end = gk_pick2(a.w < 32768.0, vec2(65535.0, 32767.0), vec2(0.0, -32768.0));
    vec2 halves = gk_pick2(fits, vec2(a.x, gk_signed_digit(a.y)), end);
#if INT32
    return int(halves.y) * 65536 + int(halves.x);
#else
    return clamp(halves.y * DIGIT + halves.x, -16777216.0, 16777216.0);
#endif
}

#endif

// By digits, since NVIDIA's own conversion of a float goes through 32 bits.
Long gk_to_int64(float x) {
    float whole = gk_pick(gk_isnan(x), 0.0, gk_trunc(clamp(x, -9223372036854775808.0, 9223372036854775808.0)));
    bool over = whole >= 9223372036854775808.0;
    Long most = gk_ifrom_digits(Int(65535), Int(65535), Int(65535), Int(32767));
    vec4 d = gk_digits_of_whole(whole);
    return gk_lpick(over, most, gk_ifrom_digits(Int(d.x), Int(d.y), Int(d.z), Int(d.w)));
}

// The three highest digits make two floats of 24 bits, whose sum is the only rounding. A fourth digit is
// far below the last place, so it only breaks ties. A driver's own conversion may round twice.
float gk_lto_float(Long a) {
    vec4 d = gk_ldigits(gk_labs(a));
    float sticky = gk_pick(d.x > 0.0, floor(d.y * 0.5) * 2.0 + 1.0, d.y);
    d = gk_pick4(d.w > 0.0, vec4(sticky, d.z, d.w, DIGIT), vec4(d.x, d.y, d.z, 1.0));
    float high = gk_opaque(d.z * 256.0 + floor(d.y * PER_BYTE));
    float low = gk_opaque(fract(d.y * PER_BYTE) * 16777216.0 + d.x);
    return gk_opaque(high * 16777216.0 + low) * gk_pick(gk_lis_negative(a), -d.w, d.w);
}
