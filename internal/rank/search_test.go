package rank

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func indexOf(docs []Doc) *Index[*Doc] {
	items := make([]*Doc, len(docs))
	for i := range docs {
		items[i] = &docs[i]
	}
	return (*Index[*Doc])(nil).Update(items, docOf)
}

func docOf(d *Doc) Doc { return *d }

// found returns the names of all results, best first.
func found(docs []Doc, query string) []string {
	positions, _ := indexOf(docs).Search(query, len(docs), nil)
	var names []string
	for _, i := range positions {
		names = append(names, docs[i].Name)
	}
	return names
}

func TestTiersOutrankScores(t *testing.T) {
	docs := []Doc{
		{Name: "unrelated", Description: "Water the plants"},
		{Name: "body", Body: "bill bill bill"},
		{Name: "description", Description: "Bill the customer a bill"},
		{Name: "tag", Tags: []string{"money", "billing"}},
		{Name: "rebill"},
		{Name: "billboard"},
		{Name: "Bill"},
	}
	want := []string{"Bill", "billboard", "rebill", "tag", "description", "body"}
	if got := found(docs, " bill "); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestQueriesFindTheirSkillFirst(t *testing.T) {
	docs := []Doc{
		{Name: "c-style", Description: "Write portable C for embedded boards"},
		{Name: "modern", Description: "Idioms of C++20"},
		{Name: "dotnet", Description: "Idioms of C#"},
		{Name: "review-code", Description: "Review code, review code again"},
		{Name: "code-review", Description: "Look over a change"},
		{Name: "PDF Tools", Description: "Merge documents"},
		{Name: "schema", Description: "Migrates relational databases"},
		{Name: "deep", Description: "Fruit", Body: strings.Repeat("apple pear ", 5000) + "quince"},
		{Name: "fapiao", Description: "开具增值税发票并核对金额"},
		{Name: "zhoubao", Description: "生成每周工作报告，用C++开发"},
		{Name: "shinkoku", Description: "確定申告の書類を作成します"},
		{Name: "backup", Description: "データベースをバックアップする"},
		{Name: "hangul", Description: "데이터베이스를 백업합니다"},
		{Name: "thai", Description: "สร้างใบแจ้งหนี้ให้ลูกค้า"},
		{Name: "Отчёты", Description: "Проверка договоров поставки"},
		{Name: "straße", Description: "Résumé et CAFÉ"},
		{Name: "ΟΔΟΣ", Description: "Χάρτης πόλης"},
		{Name: "hindi", Description: "ग्राहक का चालान बनाएं"},
		{Name: "izmir", Description: "İstanbul ışık"},
	}
	for query, want := range map[string]string{
		"c++ idioms":                    "modern",
		"idioms in c#":                  "dotnet",
		"code-review":                   "code-review",
		"Code  Review":                  "code-review",
		"code_review":                   "code-review",
		"pdf-tools":                     "PDF Tools",
		"ＰＤＦ　Ｔｏｏｌｓ":                     "PDF Tools",
		"how do I migrate my database?": "schema",
		"quinces":                       "deep",
		"帮我开一张发票":                       "fapiao",
		"税":                             "fapiao",
		"写工作报告":                         "zhoubao",
		"申告書を作りたい":                      "shinkoku",
		"ﾊﾞｯｸｱｯﾌﾟの方法":                   "backup",
		"백업 방법":                         "hangul",
		"ใบแจ้งหนี้ใหม่": "thai",
		"ОТЧЁТ":             "Отчёты",
		"проверить договор": "Отчёты",
		"STRASSE":           "straße",
		"cafe resume":       "straße",
		"cafe\u0301":        "straße",
		"οδός":              "ΟΔΟΣ",
		"नया चालान":         "hindi",
		"IŞIK istanbul":     "izmir",
	} {
		if got := found(docs, query); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %q, want %q first", query, got, want)
		}
	}
	if got := found(docs, "c++"); !slices.Equal(slices.Sorted(slices.Values(got)), []string{"modern", "zhoubao"}) {
		t.Errorf("c++ found %q", got)
	}
	for _, query := range []string{"", " \n", "--", "zebra", "what is the zebra", "\xff"} {
		if got := found(docs, query); got != nil {
			t.Errorf("%q found %q, want nothing", query, got)
		}
	}
}

func TestSubstringsStayInsideOneText(t *testing.T) {
	docs := []Doc{{Name: "ab", Tags: []string{"cd", "ef"}, Description: "gh"}, {Name: "ij"}}
	for _, query := range []string{"bc", "b c", "de", "d\ne", "fg", "hi"} {
		if got := found(docs, query); got != nil {
			t.Errorf("%q found %q", query, got)
		}
	}
}

func TestNamesakesKeepTheirOrder(t *testing.T) {
	ix := indexOf([]Doc{{Name: "audit"}, {Name: "audit", Description: "audit", Body: "audit"}})
	if got, _ := ix.Search("audit", 10, nil); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestOneMentionAmongManyAlike(t *testing.T) {
	docs := make([]Doc, 2000)
	for i := range docs {
		docs[i] = Doc{Name: fmt.Sprintf("skill-%d", i), Description: strings.Repeat("Handles fruit orders. ", 40)}
	}
	docs[1999].Description += "quince"
	ix := indexOf(docs)
	for query, wantTotal := range map[string]int{"quince": 1, "handle an order of quinces": 2000} {
		if got, total := ix.Search(query, 10, nil); total != wantTotal || len(got) != min(10, total) || got[0] != 1999 {
			t.Errorf("%q: got %v of %d", query, got, total)
		}
	}
	if got, total := ix.Search("fruit", 0, nil); len(got) != 0 || total != 2000 {
		t.Errorf("limit 0: got %v of %d", got, total)
	}
}

func TestFoldShortcutAgreesWithTheTables(t *testing.T) {
	for r := rune(0); r < 0x10000; r++ {
		if needsTables(r) {
			continue
		}
		// The ligature forces the long way round.
		if short, long := fold(string(r)), fold("ﬁ"+string(r)); "fi"+short != long {
			t.Fatalf("%U folds to %q and to %q", r, short, long)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("code-review", "C++ と c# の確定申告")
	f.Add("é\u0301\xff", "ﷺ \u3099 ı̇ #++")
	f.Fuzz(func(t *testing.T, name, text string) {
		ix := indexOf([]Doc{{Name: text + name + "x", Description: text, Tags: []string{text}, Body: text}, {Name: name}})
		ix.Search(text, 10, nil)
		if got, _ := ix.Search(name, 1, nil); newNeedle(name).text != "" && !slices.Equal(got, []int{1}) {
			t.Errorf("the name %q found %v", name, got)
		}
	})
}
