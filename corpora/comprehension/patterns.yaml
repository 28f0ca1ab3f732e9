# Where reading-comprehension tasks are found in English text, and how they are worded. It is model-written.
# To change it, copy it and set comprehension.patterns.
#
# A `find` is a Python regular expression. It sees a passage with a sentence on each line, and a blank line between
# paragraphs. In a `find`, {name} is one of the terms. In a wording it is a group, and {Name} gives it a capital.

terms:
  char: '[^\n|*_]'  # Leaves out tables, blanks to fill in, and text that was struck out.
  plain: '[^\n|*_,;:()]'
  label: '(?:#+ )?(?:(?:\(\w{1,4}\)|(?:Section )?\d+(?:\.\d+)*\.?|[A-Z]\.) )?'
  # A sentence that opens so leans on the one before it, and cannot be quoted alone.
  leaning: '(?:This|That|These|Those|It|Its|They|Their|He|She|Such|But|And|Or|So|Yet|However|Thus|Therefore|Hence|Accordingly|Consequently|As a result|Moreover|Furthermore|In addition|Additionally|Also|Nevertheless|Nonetheless|Instead)\b'
  conditional: '(?:If|Unless|When|Where|Whether|In the event|Should|Although|Though|While|Because|Since)\b'
  sentence: '(?=[A-Z][a-z]* [\w$(]|[A-Z]\w+,? [a-z])(?=.* [a-z]{3,} [a-z]{2,} )(?!.*\([^)\n]*$){char}{40,260}(?<!\b[A-Z])\.'
  clause: '{char}{30,260}\.'
  verb: '(?:is|are|was|were|has|have|had|may|might|can|could|will|would|should|shall|must|do|does|did|[a-z]{3,}ed)'
  negation: '(?:not|no|never|nor|neither|none|cannot|whether|if|unless|except)'
  degree: '(?:(?:primarily|mainly|largely|mostly|partly|in part|in large part|principally|chiefly|simply) )?'
  # A statement cut here would be left hanging.
  whole: '(?<!\bis)(?<!\bare)(?<!\bwas)(?<!\bwere)(?<!\bbe)(?<!\bbeen)(?<!\bthat)(?<!\band)(?<!\bbut)(?<!\bor)(?<!\bnot)(?<!\bboth)(?<!\bjust)(?<!\bonly)(?<!ly)(?<!\bperhaps)(?<!\bpart)(?<!\bleast)(?<!\bwhich)(?<!,)'
  therefore: 'Therefore|Thus|Hence|Accordingly|Consequently|It follows that'
  however: 'However|In contrast|By contrast|On the other hand|Nevertheless|Nonetheless|Conversely'
  moreover: 'Moreover|Furthermore|In addition|Additionally'
  bracket: '\((?:the )?["“]?'
  small: '(?:(?:of|and|for|on|the|in) )?'
  # The words that an abbreviation's two to five letters stand for, and the letters.
  spelt: '(?P<a>[a-z])[a-z]+[ -]{small}(?P<b>[a-z])[a-z]+(?:[ -]{small}(?P<c>[a-z])[a-z]+(?:[ -]{small}(?P<d>[a-z])[a-z]+(?:[ -]{small}(?P<e>[a-z])[a-z]+)?)?)?'
  initials: '(?P=a)(?P=b)(?(c)(?P=c))(?(d)(?P=d))(?(e)(?P=e))'

kinds:
  summary:
    # A title or a heading of four words or more, above prose.
    - find: '\A{label}(?P<title>(?!(?i:fig|table|page|exhibit|schedule|note|item|chapter|article|section|part)\b)[A-Z](?=(?:\S+ ){3})[^\n|*_:;.$@/]{15,150}[A-Za-z])\n\n(?=(?:.{1,30}\n\n){0,2}.{60,}\.\n+.{40,}\.$)'
      withhold: title
      ask:
        - {question: Write a heading for the text., answer: '{title}'}
        - {question: 'What would be a good title for this passage?', answer: '{title}'}
        - {question: Say in one line what the opening of the text is about., answer: '{title}'}
    # A numbered clause under its own caption.
    - find: '^(?:Section )?\d+(?:\.\d+)*\.? (?P<subject>[A-Z][a-z]+(?:[ ,;/-]+(?:[A-Z][a-z]+|of|and|to|for|on|by|or)){0,5})(?<!\bInc)(?<!\bNo)\.\n(?P<opening>[A-Z][a-z]*(?: [^\s|*_]+){7}) {char}{20,}$'
      ask:
        - {question: 'What is the subject of the clause that begins "{opening} ..."?', answer: '{subject}.'}
        - {question: 'Sum up in a few words the provision that starts "{opening} ...".', answer: '{subject}.'}
    # A paragraph's closing summary, with enough text above it to be summed up.
    - find: '^(?<=[\s\S]{300})(?:(?:In (?:summary|conclusion|sum|short|brief)|To (?:summari[sz]e|sum up|conclude)|Taken together),|(?i:conclusions?):) (?!I |[Ll]et )(?P<summary>{clause})(?=\n\n|\Z)'
      withhold: summary
      ask:
        - {question: Sum up the argument in one sentence., answer: '{Summary}'}
        - {question: 'What does the writer conclude?', answer: '{Summary}'}

  definition:
    - find: '^{label}(?:The term |An? )?["“](?P<term>[A-Za-z][^\n"”]{1,50}?),?["”] (?:shall mean|means|refers to|is defined as),? (?!any of the following|each of the following)(?P<meaning>{char}{15,320})(?<!\betc)[.;]$'
      ask: &meaning
        - {question: 'What does "{term}" mean here?', answer: '{Meaning}.'}
        - {question: 'How does the text define "{term}"?', answer: '{Meaning}.'}
        - {question: 'Which term has this meaning: {meaning}?', answer: '{Term}.'}
    - find: '^(?!{leaning}|{conditional})(?:The term )?(?P<term>[A-Z][\w-]*(?: [\w()-]+){0,4}?) (?:(?:is|are|was|were) defined as|refers to) (?!follows|described)(?P<meaning>{char}{15,260})\.$'
      ask: *meaning
    - find: '^(?!{leaning}|{conditional}|There|Here|What|Another|One|The|Each|Our|My|Below|Following|[A-Z][a-z]+ing\b)(?P<whole>(?P<term>[A-Z][\w-]*(?: (?!that|which|it|this|there|of|in)[\w()-]+){0,4}?) is an? (?:[\w-]+,? ){1,6}(?:that|which|in which|characteri[sz]ed by|caused by|used (?:to|for)) {char}{15,220}\.)$'
      ask:
        - {question: 'What is meant by "{term}"?', answer: '{whole}'}
        - {question: 'Explain "{term}" in one sentence.', answer: '{whole}'}
    - find: '^(?=.* {bracket}[A-Z]{2,5}s?["”]?\)).*?(?<![\w-])(?i:(?P<long>{spelt})) {bracket}(?=[A-Z]{2})(?i:(?P<short>{initials}s?))["”]?\)'
      ask:
        - {question: 'What does {short} stand for?', answer: '{Long}.'}
        - {question: 'How does the text abbreviate "{long}"?', answer: '{short}.'}

  cause:
    - find: '^(?=.* because )(?!{leaning}|{conditional}|To |Had )(?!.*\b(?:not|but|either|both) (?:\w+ )?because)(?=.* {verb} .* because )(?P<effect>[A-Z]{char}{25,220}?){whole},? {degree}because (?!of )(?P<cause>{char}{20,220})\.$'
      ask:
        - {question: '"{effect}." Why?', answer: 'Because {cause}.'}
        - {question: 'What reason does the text give for this? {effect}.', answer: '{Cause}.'}
    - find: '^(?=.* (?:because of|due to|owing to|as a result of) )(?!{leaning}|{conditional})(?!.*\b(?:{negation}|shall|any|all)\b)(?P<effect>(?=.* {verb} )[A-Z][^\n|*_;]{20,220}?){whole}(?<!\bamounts)(?<!\bamount)(?<!\bpayments),? {degree}(?:because of|due to|owing to|as a result of) (?!.* (?:is|are|was|were|has|have|may|will) )(?P<cause>{plain}{12,200})\.$'
      ask:
        - {question: '"{effect}." Why?', answer: 'Because of {cause}.'}
        - {question: 'What does the text give as the cause of this? {effect}.', answer: '{Cause}.'}
    - find: '^(?:Because|Since) (?!of |then|that|the (?:early|late|mid|end|beginning|start|last|previous|first|\d)|\d|[A-Z][a-z]+ \d)(?P<cause>(?=[^,\n]* {verb} ){plain}{20,200}), (?!and |or |but |which |as |such |including )(?P<effect>{plain}{25,220})\.$'
      ask:
        - {question: '{Cause}. What consequence does the text draw?', answer: '{Effect}.'}
        - {question: 'What reason does the text give for this? {Effect}.', answer: '{Cause}.'}
    - find: '^(?P<cause>(?!{leaning}){sentence})\n(?:As a (?:result|consequence)|For (?:this|that) reason), (?P<effect>{clause})$'
      ask:
        - {question: 'What effect does this have? {cause}', answer: '{Effect}'}
        - {question: 'What explains this? {Effect}', answer: '{cause}'}
    - find: '^(?=.* (?:leads?|led|results?|resulted) (?:to|in) )(?!{leaning}|{conditional})(?!.*\b{negation}\b)(?P<whole>(?P<cause>[A-Z](?:(?! (?:{verb}|that|which|and|to|we) )[^\n|*_,;:]){12,120}?) (?:(?:can|may|could|would|will|has|have) )?(?:leads? to|led to|result(?:s|ed)? in) {char}{15,200}\.)$'
      ask:
        - {question: 'What effect does the text ascribe to this? {cause}.', answer: '{whole}'}

  inference:
    # Each relation is asked about with a yes and with a no, so that neither answer pays as a guess.
    - find: '^(?P<first>(?!{leaning}){sentence})\n{therefore}, (?P<second>{clause})$'
      ask:
        - {question: 'What does the text infer from this? {first}', answer: '{Second}'}
        - {question: &concludes "First: {first}\nSecond: {Second}\nDoes the writer draw the second as a conclusion from the first?", answer: 'Yes.'}
        - {question: &contrasts "First: {first}\nSecond: {Second}\nDoes the writer set the second against the first?", answer: 'No. The second follows from the first.'}
    - find: '^(?P<first>(?!{leaning}){sentence})\n{however}, (?P<second>{clause})$'
      ask:
        - {question: *contrasts, answer: 'Yes.'}
        - {question: *concludes, answer: 'No. The second stands in contrast to the first.'}
    - find: '^(?P<first>(?!{leaning}){sentence})\n{moreover}, (?P<second>{clause})$'
      chance: 0.5
      ask:
        - {question: "First: {first}\nSecond: {Second}\nDoes the second add a further point, without opposing the first?", answer: 'Yes.'}
        - {question: *contrasts, answer: 'No. The second adds a further point.'}
    - find: '^{label}(?:If|In the event(?: that)?) (?!of |and |so\b|not\b|any\b,|such |this |that |these |it |they )(?P<condition>(?=[^,\n]* (?:{verb}|\w+s) )[^\n|*_,;:]{20,220}), (?:then )?(?P<outcome>(?:the|it|its|they|we|you|your|he|she|such|each|either|a|an|there|this|[A-Z]\w*) {char}{20,260})\.$'
      ask:
        - {question: 'What follows if {condition}?', answer: '{Outcome}.'}
        - {question: 'Suppose that {condition}. What then?', answer: '{Outcome}.'}

  completion:
    # The last sentence, where it goes on from another in its paragraph.
    - find: '(?<=[a-z)\]]\.\n)(?=.*\Z)(?={sentence}\Z)(?P<ending>(?P<opening>(?:\S+ ){4}\S+) .{20,})\Z'
      withhold: ending
      chance: 0.4
      ask:
        - {question: Write the next sentence of the text., answer: '{ending}'}
        - {question: 'How might the passage go on?', answer: '{ending}'}
        - {question: 'The next sentence begins "{opening} ...". Complete it.', answer: '{ending}'}

# A general instruction is written as one of these tasks too.
layouts:
  - {page: "{text}\n\n{tasks}", task: "Question: {question}\nAnswer: {answer}"}
  - {page: "Read the text, and answer from it.\n\n{text}\n\n{tasks}", task: "Q: {question}\nA: {answer}"}
  - {page: "{text}\n\nQuestions on the passage above:\n\n{tasks}", task: "{question}\n{answer}"}
  - {page: "Passage:\n{text}\n\n{tasks}", task: "Question: {question}\nAnswer: {answer}"}

model:
  ask:
    question: "{text}\n\nWrite one question that the text above answers. Then answer it in one sentence, in the text's own words. Use this form:\nQuestion: ...\nAnswer: ..."
    answer: 'Question:'
  find: '(?i)^[\s*]*(?:question[:*\s]+)?(?P<question>[^\n?]{10,300}\?)[\s*]*(?:answer[:*\s]+)?(?P<answer>[^\n?]+)$'
