package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/terminal"
)

// progressDelay keeps the bars off the screen during a quick start.
const progressDelay = 150 * time.Millisecond

// progress draws a bar for each slow step of a start, if standard error is a
// terminal. As a writer it takes the output of setup commands.
type progress struct {
	// writing guards commands: a setup command may leave a process that writes beside the next.
	writing  sync.Mutex
	commands io.Writer

	mu sync.Mutex
	// off is true without a terminal, and once setup output or the result may appear.
	off    bool
	timer  *time.Timer
	latest map[int]driver.Event
	screen *mpb.Progress
	bars   map[int]*mpb.Bar
	// details is read as bars are drawn, which mu must not hold up.
	details sync.Map
}

func newProgress(out io.Writer, verbose bool) *progress {
	p := &progress{
		commands: terminal.NewWriter(out),
		off:      verbose || !canRedraw(out),
		latest:   map[int]driver.Event{},
		bars:     map[int]*mpb.Bar{},
	}
	if !p.off {
		p.timer = time.AfterFunc(progressDelay, p.reveal)
	}
	return p
}

func canRedraw(out io.Writer) bool {
	_, isJSON := out.(jsonLog)
	return !isJSON && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
}

func (p *progress) reveal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.off {
		return
	}
	p.screen = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(24), mpb.WithRefreshRate(80*time.Millisecond))
	for index := range len(p.latest) {
		p.draw(p.latest[index])
	}
}

func (p *progress) show(event driver.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.off {
		return
	}
	p.latest[event.Index] = event
	if p.screen != nil {
		p.draw(event)
	}
}

func (p *progress) draw(event driver.Event) {
	p.details.Store(event.Index, terminal.Escape(oneLine(event.Detail)))
	bar := p.bars[event.Index]
	if bar == nil && !event.Step.Done {
		detail := decor.Any(func(decor.Statistics) string {
			text, _ := p.details.Load(event.Index)
			return " " + text.(string)
		})
		bar = p.screen.New(0, mpb.SpinnerStyle(spinnerFrames()...).PositionLeft(), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name(terminal.Escape(event.Step.String()), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO), detail))
		p.bars[event.Index] = bar
	}
	if bar != nil && event.Step.Done {
		bar.Abort(true)
	}
}

// spinnerFrames draws a bar whose length is unknown: git hosts do not say
// how much they will send.
func spinnerFrames() []string {
	const track = "                ====>                "
	var frames []string
	for shift := 16; shift >= 0; shift-- {
		frames = append(frames, "["+track[shift:shift+21]+"]")
	}
	return frames
}

// Write takes the bars away first: a command's own output shows its progress.
func (p *progress) Write(data []byte) (int, error) {
	p.finish()
	p.writing.Lock()
	defer p.writing.Unlock()
	return p.commands.Write(data)
}

// finish clears the bars for good. It can be called again.
func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.off {
		return
	}
	p.off = true
	p.timer.Stop()
	if p.screen != nil {
		for _, bar := range p.bars {
			bar.Abort(true)
		}
		p.screen.Wait()
	}
}
