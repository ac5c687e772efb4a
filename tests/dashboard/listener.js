// Runs before the dashboard. The real synthesizer also writes down what it is told to play, and a meter hears the result.
window.heard = [];
let Listened;
Object.defineProperty(window, "WebAudioTinySynth", {
  get: () => Listened,
  set(Synthesizer) {
    Listened = class extends Synthesizer {
      constructor(options) {
        super(options);
        const noteOn = this.noteOn;
        this.noteOn = (channel, pitch, velocity, seconds) => {
          heard.push({ channel, program: this.pg[channel], pitch, seconds, volume: this.vol[channel] });
          noteOn(channel, pitch, velocity, seconds);
        };
        const meter = this.comp.connect(new AnalyserNode(this.actx, { fftSize: 32768 }));
        const samples = new Float32Array(meter.fftSize);
        window.loudness = () => (meter.getFloatTimeDomainData(samples), Math.max(...samples));
      }
    };
  },
});
