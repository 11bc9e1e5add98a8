package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// database is one of the two that a registry runs on.
type database string

const (
	sqlite   database = "SQLite"
	postgres database = "PostgreSQL"
)

// exec runs a statement behind the registry's back.
func (db database) exec(ctx context.Context, source, statement string) error {
	driver := "sqlite"
	if db == postgres {
		driver = "pgx"
	}
	pool, err := sql.Open(driver, source)
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, statement)
	return errors.Join(err, pool.Close())
}

// missing returns a note if db is not installed.
func (l *lab) missing(db database) string {
	if db == postgres && errors.Is(l.startPostgres().err, errNoPostgres) {
		return errNoPostgres.Error()
	}
	return ""
}

// newDatabase returns the --db of an empty database. A SQLite file lies in dir.
func (l *lab) newDatabase(db database, dir string) (string, error) {
	if db == sqlite {
		return filepath.Join(dir, "registry.db"), nil
	}
	server := l.startPostgres()
	if server.err != nil {
		return "", server.err
	}
	name := fmt.Sprint("bench_", l.names.Add(1))
	source := *server.url
	source.Path = "/" + name
	return source.String(), db.exec(l.ctx, server.url.String(), "CREATE DATABASE "+name)
}

// postgresServer is the throwaway cluster of .ci/postgres, which lives until its shell's input ends.
type postgresServer struct {
	shell *exec.Cmd
	input io.Closer
	url   *url.URL
	err   error
}

var errNoPostgres = errors.New("PostgreSQL is not installed")

// notInstalled is the exit status of .ci/postgres for errNoPostgres.
const notInstalled = 3

func (l *lab) startPostgres() *postgresServer {
	if l.postgres == nil {
		l.postgres = &postgresServer{}
		l.postgres.err = l.postgres.start(filepath.Join(l.root, ".ci", "postgres"))
	}
	return l.postgres
}

func (s *postgresServer) start(script string) (err error) {
	// The shell is given no context: it must outlive an interrupt, to remove the cluster.
	shell := exec.Command("bash", "-c", `source "$0" && echo "$TEST_POSTGRES" && cat`, script)
	var log proc.Tail
	shell.Env, shell.Stderr = append(os.Environ(), "POSTGRES_FSYNC=on", "POSTGRES_INSTALL=no"), &log
	if s.input, err = shell.StdinPipe(); err != nil {
		return err
	}
	output, err := shell.StdoutPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		err = shell.Wait()
		if shell.ProcessState.ExitCode() == notInstalled {
			return errNoPostgres
		}
		return fmt.Errorf("start PostgreSQL: %w: %s", err, log.String())
	}
	s.shell = shell
	s.url, err = url.Parse(strings.TrimSpace(line))
	return err
}

// stop removes the cluster, if there is one.
func (s *postgresServer) stop() error {
	if s == nil || s.shell == nil {
		return nil
	}
	return errors.Join(s.input.Close(), s.shell.Wait())
}
