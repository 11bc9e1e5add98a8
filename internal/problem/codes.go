package problem

// Code says in one word what went wrong.
type Code string

// The codes that the packages below package skills give. That has the whole table.
const (
	SkillNotFound       Code = "skill_not_found"
	InvalidSkill        Code = "invalid_skill"
	FileNotFound        Code = "file_not_found"
	BadLink             Code = "bad_link"
	TooLarge            Code = "too_large"
	SourceFailed        Code = "source_failed"
	Submodule           Code = "submodule"
	LFSPointer          Code = "lfs_pointer"
	InvalidFlowTemplate Code = "invalid_flow_template"
	MissingParameter    Code = "missing_parameter"
	InvalidParameter    Code = "invalid_parameter"
	Internal            Code = "internal"
	SecretFile          Code = "secret_file"
	SourceDenied        Code = "source_denied"
	FetchFailed         Code = "fetch_failed"
	InvalidArchive      Code = "invalid_archive"
	URLRefused          Code = "url_refused"
	Unavailable         Code = "unavailable"
	PluginSkipped       Code = "plugin_skipped"
)
