package rank

import "math"

const (
	k1 = 1.2
	b  = 0.75
)

var fieldWeight = [fieldCount]float32{nameField: 5, tagsField: 3, descriptionField: 3, bodyField: 0.3}

// score fills s.scores.
func (s *search) score(query string) {
	var sum [fieldCount]uint64
	n := 0
	for _, p := range s.parts {
		for doc, position := range p.positions {
			if s.isOpen(position) {
				n++
				for f, l := range p.lengths[doc] {
					sum[f] += uint64(l)
				}
			}
		}
	}
	var st stemmer
	eachWord(query, func(_ uint64, word string) {
		t, ok := st.term(word)
		if !ok {
			return
		}
		df := 0
		for _, p := range s.parts {
			for _, o := range p.postingsOf(t) {
				if s.isOpen(p.positions[o.doc]) {
					df++
				}
			}
		}
		idf := float32(math.Log(1 + (float64(n-df)+0.5)/(float64(df)+0.5)))
		for _, p := range s.parts {
			for _, o := range p.postingsOf(t) {
				if position := p.positions[o.doc]; s.isOpen(position) {
					var tf float32
					for f := range fieldCount {
						if c := o.count(f); c > 0 {
							tf += fieldWeight[f] * float32(c) / (1 - b + b*float32(p.lengths[o.doc][f])*float32(n)/float32(sum[f]))
						}
					}
					s.scores[position] += idf * tf / (k1 + tf)
				}
			}
		}
	})
}
