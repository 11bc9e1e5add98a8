package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/registry/client"
)

func (r *servedRegistry) raceWrites() error {
	l := r.lab
	human, err := client.New(client.Config{URL: r.url, Token: r.HumanToken})
	if err != nil {
		return err
	}
	served, err := l.dialStdio(l.skilldriver([]string{"serve", "--registry", r.url}, start{workDir: r.dir, cacheDir: l.newPath()}.flags())...)
	if err != nil {
		return err
	}
	row := func(name string, write func(name string) error) *measure.Row {
		return &measure.Row{Name: name, Run: func(int) (measure.Sample, error) {
			return measure.Timed(func() error { return write(fmt.Sprint("written-", l.names.Add(1))) })
		}}
	}
	l.Race("Writing a skill", 4*l.runs,
		row("Go client: create", func(name string) error {
			_, err := r.create(name)
			return err
		}),
		row("Go client: create, update, ask to delete, approve, delete", func(name string) error { return r.lifeCycle(name, human) }),
		row("CLI: create", func(name string) error {
			_, err := l.prints("", name, r.dir, r.cli("create", "--name", name, "--description", "New.")...).Run(0)
			return err
		}),
		row("MCP stdio: create_skill, then get_skill", func(name string) error {
			_, created := askAndCheck(served, question{tool: "create_skill", args: arguments{Name: name, Description: "New."}, wantText: name})
			_, got := askAndCheck(served, question{tool: getTool, args: arguments{SkillID: name}, wantText: name})
			return errors.Join(created, got)
		}),
	)
	_, err = served.close()
	return err
}

func (r *servedRegistry) create(name string) (id string, err error) {
	skill, err := r.agent.Create(r.lab.ctx, client.CreateRequest{Name: name, Description: "New."})
	if err != nil {
		return "", err
	}
	return skill.ID, contains(skill.Name, name)
}

func (r *servedRegistry) lifeCycle(name string, human *client.Client) error {
	ctx := r.lab.ctx
	id, err := r.create(name)
	if err != nil {
		return err
	}
	if _, err := r.agent.Update(ctx, client.UpdateRequest{SkillID: id, Description: new("Changed.")}); err != nil {
		return err
	}
	request := client.DeleteRequest{SkillID: id, RequestID: name}
	result, err := r.agent.Delete(ctx, request)
	if err != nil {
		return err
	}
	if _, err := human.Approve(ctx, result.ApprovalID); err != nil {
		return err
	}
	if result, err = r.agent.Delete(ctx, request); err != nil {
		return err
	}
	return contains(string(result.Status), string(client.Deleted))
}

// raceImport takes the memory of importing next to nothing as the client's own.
func (r *servedRegistry) raceImport() error {
	l := r.lab
	id, err := r.create("imported")
	if err != nil {
		return err
	}
	var rows []*measure.Row
	for _, size := range []int{l.few(client.MaxImportBytes - 4096), 100} {
		file := fmt.Sprint(size, ".zip")
		if err := writeZip(filepath.Join(r.dir, file), int64(size)); err != nil {
			return err
		}
		rows = append(rows, l.prints("CLI: "+measure.Bytes(int64(size)), fmt.Sprintf(`"size": %d`, size), r.dir, r.cli("import", id, "--file", file)...))
	}
	l.Race("Importing an archive, up to the limit of 64 MiB", min(l.runs, 3), rows...).
		Size(rows[0], "of memory added to the client", rows[0].Peak-rows[1].Peak, 32e6)
	return nil
}

// writeZip makes a skill with one incompressible file of this size.
func writeZip(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	archive := zip.NewWriter(file)
	main, err := archive.Create("SKILL.md")
	if err != nil {
		return err
	}
	if _, err := io.WriteString(main, gittest.Skill("imported", "From an archive.")); err != nil {
		return err
	}
	data, err := archive.CreateHeader(&zip.FileHeader{Name: "data.bin", Method: zip.Store})
	if err != nil {
		return err
	}
	_, err = io.CopyN(data, rand.NewChaCha8([32]byte{}), size)
	return errors.Join(err, archive.Close())
}
