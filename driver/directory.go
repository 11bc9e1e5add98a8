package driver

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/skills"
	"github.com/skilldriver/skilldriver/skills/watch"
)

// directory is a directory on disk that holds skills.
type directory struct {
	config skills.ScanConfig

	mu    sync.Mutex
	scans map[scope]*directoryScan
}

// scope is how much of a directory a scan covers: one of the constants, or else
// the path of one SKILL.md. Only a spec leads to a scan beyond the usual places.
type scope string

const (
	usualPlaces scope = ""
	wholeTree   scope = "."
)

// directoryScan is a scanner and the source that serves its last result.
type directoryScan struct {
	scanner *skills.Scanner
	source  *watch.Source
}

// directoryFor returns the state's directory that is scanned in this way, or a new one.
func (s *state) directoryFor(config skills.ScanConfig) *directory {
	for _, dir := range s.directories() {
		if reflect.DeepEqual(dir.config, config) {
			return dir
		}
	}
	return &directory{config: config}
}

// isNamedBy reports whether a spec such as "app:deploy" or "deploy" may mean this directory.
func (d *directory) isNamedBy(spec skills.Spec) bool {
	if d.isHome() {
		return spec.Repo == ""
	}
	return spec.InRepo(d.name())
}

func (d *directory) name() string { return filepath.Base(cmp.Or(d.config.Origin.Repo, d.config.Dir)) }

func (d *directory) isHome() bool { return d.config.Origin.Source == skills.SourceHome }

func (d *directory) isNeighbour() bool {
	return d.config.Origin.Source == skills.SourceWorkDir && d.config.Origin.Repo != ""
}

// widerScopes lists where a spec is looked for if the usual places do not have it.
func (d *directory) widerScopes(spec skills.Spec) []scope {
	var scopes []scope
	if spec.IsPath() && !d.isHome() {
		scopes = append(scopes, scope(path.Join(spec.Dir(), skills.MainFile)))
	}
	if d.config.Layout == skills.CodeRepo {
		scopes = append(scopes, wholeTree)
	}
	return scopes
}

// layers returns the usual places, and then what specs select beyond them.
func (d *directory) layers(matches []match) []layer {
	scans := d.currentScans()
	var layers []layer
	if usual := scans[usualPlaces]; usual != nil {
		layers = append(layers, layer{source: usual.source, selectedOnly: d.isNeighbour(), quiet: d.isNeighbour()})
	}
	for _, m := range matches {
		if m.dir != d || m.scope == usualPlaces || scans[m.scope] == nil {
			continue
		}
		wider := layer{source: scans[m.scope].source, selectedOnly: true, quiet: true}
		if !slices.Contains(layers, wider) {
			layers = append(layers, wider)
		}
	}
	return layers
}

func (d *directory) currentScans() map[scope]*directoryScan {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.scans)
}

func (d *directory) keepScan(covered scope, scan *directoryScan) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.scans == nil {
		d.scans = make(map[scope]*directoryScan)
	}
	d.scans[covered] = scan
}

// skillsIn returns what the last scan of a scope found, and makes the first.
func (r *Run) skillsIn(ctx context.Context, d *directory, covered scope) *skills.Set {
	if scan := d.currentScans()[covered]; scan != nil {
		set, _ := scan.source.Skills(ctx) // it never fails
		return set
	}
	config := d.config
	config.Git = r.git
	if covered == wholeTree {
		config.Layout = skills.Collection
	} else if covered != usualPlaces {
		config.Only = []string{string(covered)}
	}
	return r.runScanner(ctx, d, covered, skills.NewScanner(config), nil)
}

// runScanner keeps the result, unless it is last again or was cut short.
func (r *Run) runScanner(
	ctx context.Context, d *directory, covered scope, scanner *skills.Scanner, last *skills.Set,
) *skills.Set {
	set := scanner.Scan(ctx)
	if set != last && ctx.Err() == nil {
		source := watch.New(scanner, set, r.config.Logger)
		source.Subscribe(r.changed.Send) // for as long as the source lives
		d.keepScan(covered, &directoryScan{scanner, source})
	}
	return set
}

// scanDirectory reads a directory, or reads it again, and serves its skills.
func (r *Run) scanDirectory(ctx context.Context, d *directory) {
	scans := d.currentScans()
	if r.config.SkipLoading && len(scans) == 0 {
		return // if a spec needs the directory, it is read then
	}
	step := r.steps.begin(StepScan, cmp.Or(d.config.Origin.Repo, d.config.Dir))
	defer step.end(nil)
	for covered, scan := range scans {
		r.runScanner(ctx, d, covered, scan.scanner, r.skillsIn(ctx, d, covered))
	}
	r.skillsIn(ctx, d, usualPlaces)
	r.update(func() {}) // the change is in d
}
