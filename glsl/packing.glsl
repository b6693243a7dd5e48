// 32-bit values in RGBA8 texels: four little-endian bytes, each over 255.

vec4 gk_bytes(vec4 texel) { return floor(texel * 255.0 + 0.5); }

Int gk_decode_int_low(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return Int(b.x + b.y * 256.0);
}

Int gk_decode_int_upper(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return Int(b.z + b.w * 256.0);
}

Int gk_decode_int_high(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return Int(b.z + gk_pick(b.w < 128.0, b.w, b.w - 256.0) * 256.0);
}

Int gk_decode_int(vec4 texel) {
    return gk_decode_int_high(texel) * Int(65536) + gk_decode_int_low(texel);
}

// The texel of two 16-bit halves, each signed or not.
vec4 gk_encode_halves(float low, float high) {
    vec4 shifted = floor(vec4(low, low, high, high) * vec4(1.0, 0.00390625, 1.0, 0.00390625));
    return fract(shifted * 0.00390625) * (256.0 / 255.0);
}

vec4 gk_encode_int(Int n) {
#if INT32 && ES300
    return vec4(ivec4(n, n >> 8, n >> 16, n >> 24) & 255) / 255.0;
#elif INT32
    int high = gk_ifloordiv_pow2(n, 65536);
    return gk_encode_halves(float(n - high * 65536), float(high));
#else
    return gk_encode_halves(n, floor(n * 1.52587890625e-5));
#endif
}

#if ES300

float gk_decode_float(vec4 texel) {
    uvec4 b = uvec4(gk_bytes(texel));
    return uintBitsToFloat(b.x | b.y << 8 | b.z << 16 | b.w << 24);
}

vec4 gk_encode_float(float x) {
    return vec4(uvec4(floatBitsToUint(x)) >> uvec4(0, 8, 16, 24) & 255u) / 255.0;
}

#else

// Subnormals become zero, and every NaN the same NaN.
float gk_decode_float(vec4 texel) {
    vec4 b = gk_bytes(texel);
    float negative = step(128.0, b.w), odd = step(128.0, b.z);
    float exponent = (b.w - 128.0 * negative) * 2.0 + odd;
    float fraction = b.x + b.y * 256.0 + (b.z - 128.0 * odd) * 65536.0;
    float size = gk_ldexp(gk_pin(fraction) * 1.1920928955078125e-7 + 1.0, exponent - 127.0);
    size = gk_pick(exponent == 0.0, ZERO, gk_pick(exponent < 255.0, size, fraction == 0.0 ? INF : NAN));
    return size * gk_pick(negative > 0.0, -ONE, ONE);
}

vec4 gk_encode_float(float x) {
    float size = abs(x);
    vec2 parts = gk_frexp(size);
    // The mantissa and the exponent, in units of bit 16.
    parts = vec2(gk_pin(parts.x - 1.0) * 128.0, (parts.y + 127.0) * 128.0);
    parts = size < SMALLEST_NORMAL ? vec2(0.0) : parts;
    parts = size == INF ? vec2(0.0, 32640.0) : parts;
    parts = gk_isnan(x) ? vec2(64.0, 32640.0) : parts;
    float high = floor(parts.x) + parts.y + (gk_signbit(x) ? 32768.0 : 0.0);
    return gk_encode_halves(fract(parts.x) * 65536.0, high);
}

#endif
