# Hard cases for a sentence splitter, by kind. `|` marks a boundary. Model-written and model-labelled.
titles:
  - Dr. Amin met Prof. Hale at the dock. |They shook hands.
  - The order came from Brig. Gen. Ruiz on Monday. |Nobody objected.
  - We spoke to Amb. Okafor and Atty. Lim. |Both declined.
  - The medal went to Pfc. Dunn. |His mother accepted it.
  - They climbed Mt. Elgon and visited St. Anne's church. |It rained.
  - The Rt. Hon. Ada Finch spoke first. |Cllr. Webb replied.
  - Mr. and Mrs. Oduya own the mill. |It is for sale.
  - The query took 5 ms. |The cache was warm.
  - She called her sales rep. |He did not answer.
  - The crown passed to Henry V. |He ruled for nine years.
initials:
  - The report by J. A. Whitlock was late. |It ran to 90 pages.
  - She quoted T. S. Marlow twice. |Nobody noticed.
  - The firm hired Lena K. Ortiz in May. |She left in June.
  - We fell back on plan B. |It worked.
  - He lacks vitamin D. |Doctors advise sunlight.
  - The prize went to R. I. Novak. |She was abroad.
  - It was built before World War I. |Since then it has stood empty.
acronyms:
  - The U.S. Senate met on Friday. |It adjourned early.
  - They moved to the U.K. |Their son stayed behind.
  - He said "it will hurt the U.S. economy." |Markets fell.
  - She works in Washington, D.C. |Before that she taught.
  - Exports go mainly to the U.S. |Officials expect growth.
  - He was the U.S. No. 1 for a year. |Then he retired.
  - She has a Ph.D. in geology. |Her thesis was on clay.
  - The U.N. and the E.U. agreed. |Talks resume today.
  - The U.S. All-Star team lost. |Fans left early.
companies:
  - Shares of Brill Inc. rose 4 percent. |Analysts were surprised.
  - It was sold to Tarn Corp. |The price was not disclosed.
  - Kade Pty. and its lenders settled. |The terms are secret.
  - Orr Mfg. closed its plant. |Ninety jobs went.
  - Dale & Co. Ltd. (a broker) advised. |It took no fee.
  - Yahoo! bought the site in 2005. |It closed in 2009.
times:
  - Doors open at 7 p.m. on Friday. |Entry is free.
  - The vote ended at 9 p.m. |The count began at once.
  - We meet at 10 a.m. Tuesday in the hall. |Bring a pen.
  - It opened on Mar. 3 and closed on Jul. 9. |Few came.
  - The storm hit on Sept. 14, 2019. |Repairs took a year.
  - He was born in Jan. |His sister was born in May.
  - The wall dates from ca. 1200 and still stands. |It leans.
  - Classes run Tues. and Thurs. at noon. |They are full.
references:
  - She read one verse (Rom. 5:3) as the council met. |Then they voted.
  - He cited Matt. 7:12 in his speech. |It was brief.
  - Under Art. 5 the treaty applies. |Both sides agree.
  - See Fig. 2 and Eq. 4 for details. |The proof follows.
  - This is shown in Sect. 3 and Ref. 12. |We extend it.
  - Ito et al. found no effect. |Later work did.
  - It appears in vol. 2, pp. 10-14, para. 3. |Read it twice.
  - The method (Ito et al. 2019; cf. Sect. IV) is slow. |Ours is not.
  - The court decided Hale v. Marsh last year. |It was unanimous.
  - The rule (Cal. Civ. Code 1714) is old. |Courts still cite it.
  - It ran in Phys. Rev. Lett. last spring. |Few read it.
abbreviations:
  - Bring tools, e.g. Allen keys, and tape. |We have none.
  - They sell nails, glue, etc. and deliver free. |Order early.
  - They sell nails, glue, etc. |Delivery is free.
  - The govt. said it would pay. |It has not.
  - Add 2 tbsp. of oil and stir for 5 min. or so. |Serve hot.
  - The flat is 600 sq. ft. in all. |It faces south.
  - The trip takes 3 hrs. |Bring water.
  - The tenor is Ken Abe Jr. of Leeds. |He sings tonight.
  - She lives on Elm St. |The house is blue.
  - We cultured E. coli and Bacillus spp. overnight. |Both grew.
numbers:
  - Prices rose 3.5 percent. |Wages rose 2.1.
  - The mill closed in 1998. |2004 brought a buyer.
  - It costs $4.50. |That is too much.
  - Version 2.0.1 is out. |Upgrade now.
  - Nobody told Tom. |20 people were waiting.
  - She loves modern art. |12 of her works are here.
  - He wore No. 9 for years. |It is retired now.
  - The answer was no. |Nobody argued.
quotations:
  - '"Is it safe?" she asked. |"It is."'
  - '"Is it safe?" Nora asked. |Nobody knew.'
  - '"Run!" I shouted, waving both arms. |They ran.'
  - '"Is it safe?" |Nora shook her head.'
  - '"Is it safe?" |Nora said nothing at all.'
  - 'He said, "We are done." |Then he left.'
  - '"We tried. |We failed. |We will try again," she said.'
  - “It’s over.” |“Not yet.”
  - She called it 'a disgrace.' |He agreed.
  - 'They sang "Who Goes There?" at the close. |It was late.'
parentheses:
  - The ferry (it was late!) docked at six. |We boarded.
  - The ferry was late. |(It often is.) |We waited.
  - The plan (who wrote it? Nobody knows) failed. |We moved on.
  - It was cheap (or so we thought). |Then the bill came.
  - That made me sad :( |I went home.
  - It failed [see the log.] |We retried.
ellipses:
  - Well... perhaps not. |Ask again.
  - He waited... |Nothing happened.
  - It was . . . odd. |We left.
  - I think... I think we should go. |Now.
  - What?! |That cannot be.
addresses:
  - Write to jo.lee@example.org. |She replies fast.
  - See https://example.org/a.b?c=1 for more. |It is free.
  - We use Node.js and ASP.NET daily. |Both work.
  - Open notes.txt. |Then save it.
  - Sales fell last year. |eBay blamed the weather.
informal:
  - i missed the bus. |then it rained. |great day.
  - We won the game. |everyone was happy.
  - THE GATE IS SHUT. |DO NOT ENTER.
  - so tired!!! |Going to bed.
layout:
  - "Harbour news\n|The pier reopened. |Crowds came."
  - "The council agreed on Monday to rebuild the old pier beside the\nNorth Sea wall. |Work starts soon."
  - "It was a long day and we\nwere tired. |We slept."
  - "1. Drain the tank.\n|2. Fit the valve."
  - "Two steps remain. |1. Drain the tank. |2. Fit the valve."
  - "No ending here\n\n|A new paragraph starts."
languages:
  - 桥修好了。|“真的吗？”|是的。
  - 雨が降った。|試合は中止だ。
  - Мост открыли в 2010 г. после ремонта. |Он стоит до сих пор.
  - La Sra. Vidal llegó tarde. |¿Por qué? |Nadie lo sabe.
  - M. Roux est parti. |« Il reviendra. » |Elle attend.
  - Wir kaufen z. B. Brot und Milch. |Das reicht.
  - पुल खुल गया। |लोग आए।
