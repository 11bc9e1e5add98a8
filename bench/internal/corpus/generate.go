package corpus

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// RealSize is the mean size of a public SKILL.md, in bytes.
const RealSize = 9250

const (
	seed = 20
	// sizeSpread is the standard deviation of the logarithm of a size.
	sizeSpread = 0.85
	// A name is two of nameWords words, which are neither very common nor rare.
	firstNameWord, nameWords = 300, 2003
)

// Generate returns n skills whose sizes are log-normal around the mean size.
// The same arguments give the same bytes.
func Generate(n, meanSize int) Corpus {
	return Corpus{n, func(i int) Skill {
		w := newWriter(i)
		// The multiplier has no factor in common with nameWords, so names differ.
		pair := int(int64(i) * 1_000_003 % (nameWords * nameWords))
		name := word(firstNameWord+pair/nameWords) + "-" + word(firstNameWord+pair%nameWords)
		description := w.sentence(10+w.IntN(20)) + " Use when " + w.sentence(5+w.IntN(15))
		header := fmt.Sprintf("---\nname: %s\ndescription: %s\n%s---\n", name, description, w.extraFields())
		size := float64(meanSize) * math.Exp(sizeSpread*w.NormFloat64()-sizeSpread*sizeSpread/2)
		text := header + w.markdown(name, min(int(size), 30*meanSize)-len(header))
		return Skill{name, description, text[len(header):], text}
	}}
}

// functionWords are a fifth of all words. They are real, as search treats them apart.
var functionWords = [...]string{
	"the", "to", "and", "a", "for", "in", "of", "with", "is", "or", "if", "from", "on", "use", "when", "not",
	"this", "as", "that", "it", "you", "are", "be", "by", "an", "all", "your", "no", "at", "each", "can", "do",
}

// writer draws words by Zipf's law. Its constants give about the frequencies
// and the vocabulary of public skills: 50,000 different words in four million.
type writer struct {
	*rand.Rand
	common, topical *rand.Zipf
}

func newWriter(stream int) writer {
	random := rand.New(rand.NewPCG(seed, uint64(stream)))
	return writer{random, rand.NewZipf(random, 1.1, 4, uint64(len(functionWords)-1)), rand.NewZipf(random, 2.1, 450, 1<<24)}
}

// extraFields gives some skills the longer headers that real ones have.
func (w writer) extraFields() string {
	switch w.IntN(5) {
	case 0:
		return "license: MIT\nallowed-tools: Read, Grep, Bash\n"
	case 1:
		return fmt.Sprintf("metadata:\n  version: \"1.%d\"\n  tags: [%s, %s]\n", w.IntN(9), word(w.IntN(900)), word(w.IntN(900)))
	}
	return ""
}

func (w writer) sentence(words int) string {
	text := make([]byte, 0, 8*words)
	for range words {
		if w.IntN(5) == 0 {
			text = append(text, functionWords[w.common.Uint64()]...)
		} else {
			text = appendWord(text, int(w.topical.Uint64()))
		}
		text = append(text, ' ')
	}
	text[0] -= 'a' - 'A'
	text[len(text)-1] = '.'
	return string(text)
}

func (w writer) markdown(title string, size int) string {
	blocks := [...][2]string{{"\n## ", "\n\n"}, {"- ", "\n"}, {"- **", "**\n"}, {"", " "}, {"", " "}, {"", "\n\n"}, {"```sh\n", "\n```\n"}}
	var b strings.Builder
	b.WriteString("# " + title + "\n\n" + w.sentence(12) + "\n")
	for b.Len() < size {
		block := blocks[w.IntN(len(blocks))]
		b.WriteString(block[0] + w.sentence(3+w.IntN(14)) + block[1])
	}
	return b.String()
}

func word(rank int) string { return string(appendWord(nil, rank)) }

// appendWord spells a rank in syllables, so that common words are short.
func appendWord(text []byte, rank int) []byte {
	const consonants, vowels = "bcdfghklmnprstvw", "aeiou"
	const syllables = len(consonants) * len(vowels)
	for ; rank >= 0; rank = rank/syllables - 1 {
		s := rank % syllables
		text = append(text, consonants[s%len(consonants)], vowels[s%len(vowels)], consonants[s*7%13])
	}
	return text
}
