package feed

import "github.com/skilldriver/skilldriver/internal/problem"

// CheckSize refuses a skill with more files or bytes than a feed carries. The error has the code too_large.
func CheckSize(files int, bytes int64) error {
	if files > MaxSkillFiles {
		return problem.Errorf(problem.TooLarge,
			"the skill has more than %d files; leave out what the agent does not need", MaxSkillFiles)
	}
	if bytes > MaxSkillBytes {
		return problem.Errorf(problem.TooLarge,
			"the skill's files hold more than %d MiB; leave out what the agent does not need", MaxSkillBytes>>20)
	}
	return nil
}
