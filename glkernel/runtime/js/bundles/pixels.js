let gk_pixels;
(()=>{function d(t,a,o){return Object.assign(new Error(a),{name:t},o)}var y=`uniform sampler2D a; uniform vec4 gk_floats[3];
vec4 fetch(float offset) {
  vec4 stride = gk_floats[0], size = gk_floats[1];
  vec2 pixel = gl_FragCoord.xy;
  float y = abs(size.w - floor(pixel.y)), high = floor(y / 128.0);
  vec2 at = (y - 128.0 * high) * stride.xy + high * stride.zw;
  at.x += floor(pixel.x) * size.z + offset;
  float rows = floor((at.x + 0.5) / size.x);
  return texture2D(a, (at + vec2(-rows * size.x, rows) + 0.5) / size.xy);
}
float channel(float offset) {
  vec4 bytes = floor(fetch(offset) * 255.0 + 0.5);
  float exponent = min(bytes.w * 2.0 + floor(bytes.z / 128.0) - 127.0, 1.0);
  float fraction = (mod(bytes.z, 128.0) * 256.0 + bytes.y) / 32768.0;
  return bytes.w > 127.0 ? 0.0 : exp2(exponent) * (1.0 + fraction);
}
void main() {
  vec4 style = gk_floats[2], colour;
  if (gk_floats[1].z > 1.0) colour = vec4(channel(0.0), channel(1.0), channel(2.0), channel(3.0));
  else colour = fetch(0.0);
  colour = clamp(vec4(colour.rgb, style.x < 4.0 ? 1.0 : colour.a), 0.0, 1.0);
  gl_FragColor = vec4(colour.rgb * (style.y > 0.0 ? colour.a : 1.0), colour.a);
}`;function p(t,a,o,{step:e=1,flip:s=!1,channels:h=4,premultiply:r=!1}){let i=c=>[c%a.width,Math.floor(c/a.width)],l=o.width*e,n=[a.width,a.height,e,s?o.height-1:0],f=[...i(l),...i(128*l),...n,h,+r,0,0];t.draw({shader:t.helper(y),samplers:[["a",a]],targets:[o],floats:f})}var x=/^\[object (HTML(Image|Canvas|Video)Element|Image(Bitmap|Data)|OffscreenCanvas|VideoFrame)]$/,w={upload({gl:t,context:a,storage:o},e,{dtype:s,rank:h},r){if(!x.test(Object.prototype.toString.call(e)))return;if(s!=="uint8"||h!==3)throw new TypeError(`${r} takes an image only if its example was uint8 of shape (height, width, 4)`);let i=e.naturalWidth??e.videoWidth??e.displayWidth??e.width,l=e.naturalHeight??e.videoHeight??e.displayHeight??e.height;if(!i||!l||e.complete===!1||e.readyState<2)throw new TypeError(`${r} has no pixels: wait until it has loaded`);if(Math.max(i,l)>o.maxSize)throw d("LimitError",`${r} is ${i} x ${l}, over this device's ${o.maxSize}`);let n=a.texture(i,l,!1);try{t.texImage2D(t.TEXTURE_2D,0,t.RGBA,t.RGBA,t.UNSIGNED_BYTE,e),a.verify();let f=o.allocate(s,[l,i,4]);return p(a,n,f.texture,{}),f}finally{a.deleteTexture(n)}},paint({gl:t,context:a},{shape:o,dtype:e,rowTexels:s,texture:h}){let[r,i,l]=o;if(l!==3&&l!==4)throw new TypeError(`cannot draw ${e} of shape [${o}]`);if(!i||!r)return;if((t.canvas.width!==i||t.canvas.height!==r)&&Object.assign(t.canvas,{width:i,height:r}),t.drawingBufferWidth!==i||t.drawingBufferHeight!==r)throw d("LimitError",`this device has no canvas of ${i} x ${r}`);let{alpha:n,premultipliedAlpha:f}=t.getContextAttributes();p(a,h,{width:i,height:r},{step:s,flip:!0,channels:l,premultiply:n&&f})}};gk_pixels=w;})();
