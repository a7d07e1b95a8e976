# The languages with an ISO 639-1 code that py3langid identifies. A prompt's {language} is the name.
names: {
  af: Afrikaans, am: Amharic, an: Aragonese, ar: Arabic, as: Assamese, az: Azerbaijani, ba: Bashkir,
  be: Belarusian, bg: Bulgarian, bn: Bengali, br: Breton, bs: Bosnian, ca: Catalan, cs: Czech, cy: Welsh,
  da: Danish, de: German, dz: Dzongkha, el: Greek, en: English, eo: Esperanto, es: Spanish, et: Estonian,
  eu: Basque, fa: Persian, fi: Finnish, fo: Faroese, fr: French, fy: West Frisian, ga: Irish,
  gd: Scottish Gaelic, gl: Galician, gu: Gujarati, ha: Hausa, he: Hebrew, hi: Hindi, hr: Croatian,
  ht: Haitian Creole, hu: Hungarian, hy: Armenian, id: Indonesian, ig: Igbo, is: Icelandic, it: Italian,
  ja: Japanese, jv: Javanese, ka: Georgian, kk: Kazakh, km: Khmer, kn: Kannada, ko: Korean, ku: Kurdish,
  ky: Kyrgyz, la: Latin, lb: Luxembourgish, lg: Ganda, ln: Lingala, lo: Lao, lt: Lithuanian, lv: Latvian,
  mg: Malagasy, mk: Macedonian, ml: Malayalam, mn: Mongolian, mr: Marathi, ms: Malay, mt: Maltese,
  my: Burmese, ne: Nepali, nl: Dutch, nn: Norwegian Nynorsk, "no": Norwegian, oc: Occitan, om: Oromo,
  or: Odia, pa: Punjabi, pl: Polish, ps: Pashto, pt: Portuguese, qu: Quechua, ro: Romanian, ru: Russian,
  rw: Kinyarwanda, sa: Sanskrit, se: Northern Sami, si: Sinhala, sk: Slovak, sl: Slovenian, sn: Shona,
  so: Somali, sq: Albanian, sr: Serbian, st: Southern Sotho, sv: Swedish, sw: Swahili, ta: Tamil,
  te: Telugu, tg: Tajik, th: Thai, tk: Turkmen, tl: Tagalog, tr: Turkish, tt: Tatar, ug: Uyghur,
  uk: Ukrainian, ur: Urdu, uz: Uzbek, vi: Vietnamese, vo: Volapük, wa: Walloon, xh: Xhosa, yo: Yoruba,
  zh: Chinese, zu: Zulu,
}

# One model-written text in several languages. It gives the token ratio between them for any tokenizer.
samples:
  ar: >-
    وافق مجلس المدينة يوم الثلاثاء على ميزانية جديدة بعد أشهر من النقاش. وقال المسؤولون إن الأموال ستُستخدم
    لإصلاح الطرق وتوظيف المعلمين وحماية الميناء من الفيضانات، لكن المعارضين حذروا من أن الضرائب قد ترتفع في
    العام المقبل.
  cs: >-
    Městská rada v úterý po měsících debat schválila nový rozpočet. Úředníci uvedli, že peníze půjdou na
    opravu silnic, přijetí učitelů a ochranu přístavu před povodněmi, ale odpůrci varovali, že by příští rok
    mohly vzrůst daně.
  da: >-
    Byrådet vedtog tirsdag et nyt budget efter måneders debat. Embedsmænd sagde, at pengene skal bruges til
    at reparere veje, ansætte lærere og beskytte havnen mod oversvømmelser, men modstanderne advarede om, at
    skatterne kan stige næste år.
  de: >-
    Der Stadtrat hat am Dienstag nach monatelanger Debatte einen neuen Haushalt verabschiedet. Nach Angaben
    der Behörden sollen mit dem Geld Straßen repariert, Lehrer eingestellt und der Hafen vor Hochwasser
    geschützt werden, doch Gegner warnten, dass die Steuern im nächsten Jahr steigen könnten.
  el: >-
    Το δημοτικό συμβούλιο ενέκρινε την Τρίτη νέο προϋπολογισμό ύστερα από μήνες συζητήσεων. Αξιωματούχοι
    δήλωσαν ότι με τα χρήματα θα επισκευαστούν δρόμοι, θα προσληφθούν δάσκαλοι και θα προστατευθεί το λιμάνι
    από τις πλημμύρες, αλλά οι αντίπαλοι προειδοποίησαν ότι οι φόροι μπορεί να αυξηθούν του χρόνου.
  en: >-
    The city council approved a new budget on Tuesday after months of debate. Officials said the money would
    repair roads, hire teachers and protect the harbour from floods, but opponents warned that taxes could
    rise next year.
  es: >-
    El ayuntamiento aprobó el martes un nuevo presupuesto tras meses de debate. Los funcionarios dijeron que
    el dinero servirá para reparar carreteras, contratar a profesores y proteger el puerto de las
    inundaciones, pero los opositores advirtieron de que los impuestos podrían subir el próximo año.
  fa: >-
    شورای شهر روز سه‌شنبه پس از ماه‌ها بحث، بودجه جدیدی را تصویب کرد. مقام‌ها گفتند که این پول صرف تعمیر
    جاده‌ها، استخدام معلمان و حفاظت از بندر در برابر سیل خواهد شد، اما مخالفان هشدار دادند که ممکن است
    مالیات‌ها در سال آینده افزایش یابد.
  fi: >-
    Kaupunginvaltuusto hyväksyi tiistaina uuden talousarvion kuukausia kestäneen keskustelun jälkeen.
    Virkamiesten mukaan rahoilla korjataan teitä, palkataan opettajia ja suojellaan satamaa tulvilta, mutta
    vastustajat varoittivat, että verot voivat nousta ensi vuonna.
  fr: >-
    Le conseil municipal a approuvé mardi un nouveau budget après des mois de débat. Les responsables ont
    déclaré que l'argent servirait à réparer les routes, à embaucher des enseignants et à protéger le port
    des inondations, mais les opposants ont averti que les impôts pourraient augmenter l'année prochaine.
  he: >-
    מועצת העיר אישרה ביום שלישי תקציב חדש לאחר חודשים של דיונים. גורמים רשמיים אמרו כי הכסף ישמש לתיקון
    כבישים, להעסקת מורים ולהגנה על הנמל מפני שיטפונות, אך המתנגדים הזהירו כי המסים עלולים לעלות בשנה הבאה.
  hi: >-
    नगर परिषद ने महीनों की बहस के बाद मंगलवार को नए बजट को मंज़ूरी दे दी। अधिकारियों ने कहा कि इस धन से
    सड़कों की मरम्मत होगी, शिक्षकों की भर्ती की जाएगी और बंदरगाह को बाढ़ से बचाया जाएगा, लेकिन विरोधियों ने
    चेतावनी दी कि अगले साल कर बढ़ सकते हैं।
  hu: >-
    A városi tanács hónapokig tartó vita után kedden elfogadta az új költségvetést. A tisztviselők szerint a
    pénzből utakat javítanak, tanárokat vesznek fel, és megvédik a kikötőt az árvizektől, az ellenzők
    azonban arra figyelmeztettek, hogy jövőre emelkedhetnek az adók.
  id: >-
    Dewan kota menyetujui anggaran baru pada hari Selasa setelah berbulan-bulan berdebat. Para pejabat
    mengatakan bahwa dana itu akan digunakan untuk memperbaiki jalan, merekrut guru, dan melindungi
    pelabuhan dari banjir, tetapi para penentang memperingatkan bahwa pajak bisa naik tahun depan.
  it: >-
    Martedì il consiglio comunale ha approvato un nuovo bilancio dopo mesi di dibattito. I funzionari hanno
    detto che il denaro servirà a riparare le strade, assumere insegnanti e proteggere il porto dalle
    inondazioni, ma gli oppositori hanno avvertito che le tasse potrebbero aumentare l'anno prossimo.
  ja: >-
    市議会は数か月にわたる議論の末、火曜日に新しい予算を承認した。当局者は、この資金を道路の補修や教員の採用、港を洪水から守るために使うと述べたが、反対派は来年には税金が上がる可能性があると警告した。
  ko: >-
    시의회는 수개월간의 논의 끝에 화요일 새 예산안을 승인했다. 당국자들은 이 돈으로 도로를 보수하고 교사를 채용하며 항구를 홍수로부터 보호할 것이라고 밝혔지만, 반대하는 사람들은 내년에
    세금이 오를 수 있다고 경고했다.
  nl: >-
    De gemeenteraad heeft dinsdag na maanden van debat een nieuwe begroting goedgekeurd. Ambtenaren zeiden
    dat het geld wordt gebruikt om wegen te herstellen, leraren aan te nemen en de haven tegen
    overstromingen te beschermen, maar tegenstanders waarschuwden dat de belastingen volgend jaar kunnen
    stijgen.
  pl: >-
    Rada miasta zatwierdziła we wtorek nowy budżet po miesiącach debat. Urzędnicy powiedzieli, że pieniądze
    zostaną przeznaczone na naprawę dróg, zatrudnienie nauczycieli i ochronę portu przed powodziami, ale
    przeciwnicy ostrzegli, że w przyszłym roku podatki mogą wzrosnąć.
  pt: >-
    A câmara municipal aprovou na terça-feira um novo orçamento após meses de debate. As autoridades
    disseram que o dinheiro servirá para reparar estradas, contratar professores e proteger o porto das
    inundações, mas os opositores alertaram que os impostos podem subir no próximo ano.
  ro: >-
    Consiliul local a aprobat marți un nou buget, după luni de dezbateri. Oficialii au spus că banii vor fi
    folosiți pentru repararea drumurilor, angajarea de profesori și protejarea portului de inundații, dar
    opozanții au avertizat că taxele ar putea crește anul viitor.
  ru: >-
    Во вторник городской совет после нескольких месяцев обсуждений утвердил новый бюджет. Чиновники заявили,
    что деньги пойдут на ремонт дорог, наём учителей и защиту гавани от наводнений, однако противники
    предупредили, что в следующем году налоги могут вырасти.
  sv: >-
    Kommunfullmäktige antog på tisdagen en ny budget efter månader av debatt. Tjänstemän sade att pengarna
    ska användas till att laga vägar, anställa lärare och skydda hamnen mot översvämningar, men motståndarna
    varnade för att skatterna kan höjas nästa år.
  th: >-
    สภาเมืองอนุมัติงบประมาณใหม่เมื่อวันอังคารหลังจากถกเถียงกันมาหลายเดือน
    เจ้าหน้าที่กล่าวว่าเงินจำนวนนี้จะนำไปใช้ซ่อมถนน จ้างครู และป้องกันท่าเรือจากน้ำท่วม
    แต่ฝ่ายคัดค้านเตือนว่าภาษีอาจเพิ่มขึ้นในปีหน้า
  tr: >-
    Belediye meclisi, aylar süren tartışmaların ardından salı günü yeni bütçeyi onayladı. Yetkililer,
    paranın yolları onarmak, öğretmen işe almak ve limanı sellerden korumak için kullanılacağını söyledi,
    ancak muhalifler vergilerin gelecek yıl artabileceği uyarısında bulundu.
  uk: >-
    У вівторок міська рада після кількох місяців обговорень ухвалила новий бюджет. Посадовці заявили, що
    гроші підуть на ремонт доріг, наймання вчителів і захист гавані від повеней, проте противники
    попередили, що наступного року податки можуть зрости.
  vi: >-
    Hội đồng thành phố đã thông qua ngân sách mới vào thứ Ba sau nhiều tháng tranh luận. Các quan chức cho
    biết số tiền này sẽ được dùng để sửa đường, tuyển giáo viên và bảo vệ bến cảng khỏi lũ lụt, nhưng những
    người phản đối cảnh báo rằng thuế có thể tăng vào năm tới.
  zh: >-
    经过数月的辩论，市议会于周二批准了一项新的预算。官员们表示，这笔资金将用于修缮道路、聘请教师以及保护港口免受洪水侵袭，但反对者警告说，明年的税收可能会增加。
