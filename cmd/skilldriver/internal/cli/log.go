package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// jsonLog is the standard error of a server under --json. Whatever is written to it becomes a record
// of the log, so that every line parses: notes, the output of setup commands, and the last error.
type jsonLog struct{ *slog.Logger }

// queueLog makes sure that a standard error which nobody reads stops nothing. Set the log's level afterwards.
func (a *app) queueLog() {
	a.queue = newLogQueue(os.Stderr, func(out io.Writer, lines int) {
		var handler slog.Handler = slog.NewTextHandler(out, nil)
		if a.json {
			handler = slog.NewJSONHandler(out, nil)
		}
		slog.New(handler).Warn("standard error was not read, so some of the log is lost", "lines", lines)
	})
	a.stderr = a.queue
}

func (a *app) flushLog() {
	if a.queue != nil {
		a.queue.flush()
	}
}

// logAsServer logs from level Info up, and with --json as JSON.
func (a *app) logAsServer() {
	a.queueLog()
	a.setLogLevel(slog.LevelInfo)
	if !a.json {
		return
	}
	level := slog.LevelInfo
	if a.verbose {
		level = slog.LevelDebug
	}
	a.log = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
	a.config.Logger, a.stderr = a.log, jsonLog{a.log}
}

func (l jsonLog) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		message, isFailure := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "skilldriver: ")
		if isFailure {
			l.Error(message)
		} else if message != "" {
			l.Info(message)
		}
	}
	return len(text), nil
}

func (l jsonLog) problems(problems []skills.Problem) {
	for _, p := range problems {
		level := slog.LevelWarn
		if p.Severity == skills.SeverityError {
			level = slog.LevelError
		}
		l.Log(context.Background(), level, p.String(), "problem", p)
	}
}
