package skillfs

import "testing"

func garden(body string) texts {
	return texts{
		"plugins/garden/skills/rake/SKILL.md": skill("rake", body), "plugins/garden/skills/rake/references/own.md": "x",
		"plugins/garden/scripts/rake.sh":  `. "$(dirname "$0")/lib/common.sh"; python3 $DIR/sum.py; cat notes.txt`,
		"plugins/garden/scripts/sum.py":   "import os\nfrom helpers import add",
		"plugins/garden/scripts/leaf.mjs": "import x from './lib/x'", "plugins/garden/scripts/lib/x.js": "x",
		"plugins/garden/scripts/helpers.py": "x", "plugins/garden/scripts/lib/common.sh": "x",
		"plugins/garden/scripts/notes.txt": "x", "plugins/garden/scripts/unused.sh": "x",
		"references/done.md": "references/next.md", "references/next.md": "x", "references/own.md": "x",
		"scripts/rake.sh": "x", "src/main.go": "x", "README.md": "x",
	}
}

const rake = "plugins/garden/skills/rake/SKILL.md"

func TestFilesNamedFromAPluginOrTheRoot(t *testing.T) {
	for body, outside := range map[string]string{
		"${CLAUDE_PLUGIN_ROOT}/scripts/rake.sh": "../../scripts/helpers.py ../../scripts/lib/common.sh " +
			"../../scripts/rake.sh ../../scripts/sum.py",
		"node ${CLAUDE_PLUGIN_ROOT}/scripts/leaf.mjs":                                                            "../../scripts/leaf.mjs ../../scripts/lib/x.js",
		"See `references/done.md` and references/own.md.":                                                        "../../../../references/done.md",
		"src/main.go README.md https://example.com/scripts/rake.sh":                                              "",
		"${CLAUDE_PLUGIN_ROOT} ${CLAUDE_PLUGIN_ROOT}/ ${CLAUDE_SKILL_DIR}/scripts/rake.sh $HOME/scripts/rake.sh": "",
	} {
		tree := committed(garden(body).fs())
		want(t, paths(list(t, tree, rake, Options{Outside: true}).Outside), outside)
		want(t, paths(list(t, tree, rake, Options{Outside: true, LockV1: true}).Outside), "")
	}
}

func TestCodeThatTheSkillsOwnScriptsLoad(t *testing.T) {
	for script, outside := range map[string]string{
		`. "$(dirname "$0")/../../scripts/lib/common.sh"`: "../../scripts/lib/common.sh",
		"python3 ../../scripts/sum.py":                    "../../scripts/helpers.py ../../scripts/sum.py",
		"node -e \"require('../../scripts/lib/x')\"":      "../../scripts/lib/x.js",
		"cd ../../scripts; cat ../../scripts/notes.txt":   "",
	} {
		files := garden("Run go.sh.")
		files["plugins/garden/skills/rake/go.sh"] = script
		tree := committed(files.fs())
		want(t, paths(list(t, tree, rake, Options{Outside: true}).Outside), outside)
		want(t, paths(list(t, tree, rake, Options{Outside: true, LockV1: true}).Outside), "")
	}
}

func TestWhatOnlyANestedSkillNamesInheritsItsOwner(t *testing.T) {
	listing := list(t, NewTree(neighbours.fs()), "outer/a/SKILL.md", Options{Outside: true, Owners: true, Inherit: true})
	want(t, paths(listing.Outside),
		"../../prod/run.sh:production ../../shared/a.md ../../shared/inner.md:inner ../notes.md:outer")
}

func TestCheckOutside(t *testing.T) {
	own := []string{"SKILL.md"}
	if err := CheckOutside("skills/a", own, []string{"../b/x", "../../x"}); err != nil {
		t.Error(err)
	}
	for _, outside := range [][]string{
		{"../../../x"}, {"x"}, {"../a/x"}, {"../A/x"}, {"../b/../c"}, {"../../.git/config"}, {"../../skills"},
		{"../b", "../B"}, {"../b", "../b/x"}, {"/etc/x"},
	} {
		if CheckOutside("skills/a", own, outside) == nil {
			t.Errorf("%q passed", outside)
		}
	}
}
