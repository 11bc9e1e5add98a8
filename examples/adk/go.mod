module github.com/skilldriver/skilldriver/examples/adk

go 1.26.0

require (
	github.com/skilldriver/skilldriver v0.0.0
	go.yaml.in/yaml/v3 v3.0.6
)

require (
	github.com/BurntSushi/toml v1.6.0 // indirect
	github.com/adrg/frontmatter v0.2.0 // indirect
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/blevesearch/snowballstem v0.9.0 // indirect
	github.com/git-pkgs/gitignore v1.4.0 // indirect
	github.com/tidwall/jsonc v0.3.3 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	gopkg.in/yaml.v2 v2.4.0 // indirect
)

replace github.com/skilldriver/skilldriver => ../..
