# Tourist information for Millbrook, an invented town.
#
# Templates come one to a line: (a|b) is a choice, [a|b] an optional choice, <name> a shared phrase and {name} a slot.
# {topic} is whichever slot the system has just asked about. A comma is a pause, and is left out of transcripts.

# The class "spot" comes from the entities of ../domain.yaml.
classes:
  city: [ashford, bridgeport, fairview, kingston, newport, springfield, west haven, oak valley, maple falls]
  date: [today, tomorrow, on monday, on tuesday, on wednesday, on thursday, on friday, on saturday, on sunday, this weekend, next week]
  time: [in the morning, in the afternoon, in the evening, at noon, at eight o'clock, at nine o'clock, at ten thirty, at two o'clock, at four thirty, at six o'clock]
  food: [italian, chinese, french, mexican, indian]

hesitations: [uh, um, er]

phrases:
  tell: (can|could) you tell me|[please] tell me|do you know|i (want|need) to know|i'd like to know|i wonder
  give: (can|could) (you give me|i have|i get)|[please] (give|tell) me|i need|i'd like|do you (have|know)|what is|what's
  want: i want to|i'd like to|i need to|we want to|we'd like to|can i|can we
  find: i'm looking for|we're looking for|i need|we need|(can|could) you (find|recommend|suggest)|is there|where can i find|do you know
  lead: okay,|so|and|well,|now|also,|all right,
  place: the {spot}|the {spot}|the {spot}|the {spot}|it|(that|this) place
  goal: to {city}|to {city}|to the {spot}
  near: near the {spot}|close to the {spot}|nearby|around here|in town|near there
  when: "{date}|{date}|{time}"
  thanks: thanks|thank you|thanks a lot|thank you very much|many thanks

# For each user act: its wording; `topic`, the slots that the system may confirm; `reply`, the system's answer;
# `asks_time`, if the system may ask for a time first; and `next`, the weights of the user's following act.
user:
  greeting:
    reply: prompt
    next: {query_service: 6, query_spot: 4, query_introduction: 1, query_train: 1, query_hotel: 1, query_weather: 1}
    say: |
      (hello|hi|hey) [there], (how are you [today]|nice to meet you|is anyone there|can you hear me)
      [hello,|hi,] good (morning|afternoon|evening) [to you] [, how are you|, nice to meet you]
      (hello|hi|good morning|good afternoon) [there] [, i'm new (here|in town)|, is this the tourist office]
  ending:
    reply: farewell
    say: |
      [okay,|great,|all right,] <thanks>, (goodbye|bye|that's all|see you|have a nice day)
      [okay,|well,] that's (all|everything) [i need|for now|for today], (goodbye|bye|<thanks>)
      <thanks> for (your help|the information|your time) [, goodbye|, bye]
      [okay,|great,] (goodbye|bye|see you) [for now] [, <thanks>]
      nothing (else|more) [for now|today], (<thanks>|goodbye)
  affirm:
    say: |
      (yes|yeah|sure|right), (that's (right|correct|the one|what i said)|please [do]|exactly|of course|go ahead) [, thanks]
      (yes|yeah|right|exactly), {topic} [please|, that's right]
      [yes,|yeah,|okay,] that (sounds|would be) (good|great|fine|nice) [, thanks|, thank you]
      (yes|yeah|sure|correct)
  deny:
    reply: apologize
    say: |
      (no|nope|sorry), (that's (wrong|not right|not correct|not what i (said|want|meant))|not that one|not really)
      (no|nope|no no|sorry), [i said|i meant|i mean] {topic}
      no, (i don't (want|need|mean) that|i don't think so|not at all) [, sorry|, thanks]
      no [thanks|thank you]
  repeat:
    say: |
      [sorry,|pardon,|excuse me,] (can|could) you (repeat (that|it)|say (that|it) (again|more slowly)) [please]
      [sorry,|pardon,] i didn't (hear|catch|get|understand) (that|you|the last part) [, once more please]
      [sorry,|excuse me,] (what did you [just] say|what was that [again]|one more time [please])
      please (repeat that|say that again|tell me again) [slowly|for me]
  inform_time:
    say: |
      [maybe|probably|let's say|i think] {date} {time}
      (maybe|probably|let's say|i think) <when> [please|if possible]
      (i want to|i'd like to|we want to|we'd like to) (leave|go|travel) <when>
      <when> (would be|is|sounds) (good|fine|best)
  query_service:
    reply: answer_service
    next: {query_spot: 4, query_introduction: 2, query_weather: 1, query_bus: 1, query_train: 1, query_restaurant: 1}
    say: |
      [<lead>] what (can|do) you (do|help with|offer) [for me|for us|here]
      [<lead>] (what|which) (services|information) (do you (have|offer)|can i get) [here]
      <tell> (what you can do|how this (service|system) works|what i can ask)
      [<lead>] (how can you help (me|us)|what (kind of|sort of) (things|questions) can i ask)
  query_spot:
    reply: answer_spot
    next: {query_introduction: 5, query_opening: 2, query_ticket: 2, query_address: 2, query_walk: 2}
    say: |
      [<lead>] (what|which) (places|sights|attractions) (should|can) (i|we) (see|visit) [{date}]
      <find> (a good place|something|somewhere nice) to (see|visit)
      [<lead>] what is (there to (see|do)|worth a visit) [here|in town|{date}]
      <tell> (what to see|where tourists go|the best (sights|attractions)) [here|in town]
      [are there] any (good|famous|interesting) (sights|attractions|places) [nearby|around here|in town]
  query_introduction:
    topic: [spot]
    reply: answer_introduction
    next: {query_opening: 4, query_ticket: 3, query_address: 2, query_spot: 1, query_telephone: 1, query_weather: 1}
    say: |
      [can you|could you|please] tell me [more|something|a little] about <place>
      <give> (the history|the story|a description) of <place>
      [<lead>] (what is <place> (famous for|known for|like)|what's (special|interesting) about <place>)
      <want> (hear|learn|know) [more] about <place>
      (can you|could you|please) describe <place> [for me]
  query_opening:
    topic: [spot]
    reply: answer_opening
    next: {query_ticket: 5, query_address: 2, query_telephone: 3, query_bus: 1, query_weather: 1, ending: 1}
    say: |
      [<lead>] (when|what time) does <place> (open|close) [{date}]
      <tell> (when|what time) <place> (opens|closes)
      <give> the [opening] hours [(of|for) the {spot}]
      [<lead>] is <place> [still] (open|closed) <when>
      how (late|long|early) is <place> open [{date}]
  query_ticket:
    topic: [spot]
    reply: answer_ticket
    next: {query_opening: 2, query_address: 3, query_telephone: 3, query_bus: 2, query_car: 2, query_walk: 2, ending: 1}
    say: |
      [<lead>] how much is (a ticket|admission|the entrance fee) [(to|for) the {spot}]
      <give> the (ticket price|entrance fee|price) [(of|for) the {spot}]
      <tell> (how much|what) (a ticket|admission|<place>) costs
      (what|how much) does it cost to (get in|visit <place>)
      [<lead>] is <place> (free|expensive) [for children|for students|{date}]
      do (i|we|children|students) (have to pay|need a ticket) [for the {spot}|to get in]
  query_address:
    topic: [spot]
    reply: answer_address
    next: {query_walk: 5, query_bus: 3, query_car: 3, query_telephone: 2, query_restaurant: 1}
    say: |
      <give> the (address|location) [(of|for) the {spot}]
      [<lead>] where (is|exactly is|can i find) <place> [please]
      <tell> where <place> is [located]
      [<lead>] (what|which) (street|part of town) is <place> in
  query_telephone:
    topic: [spot]
    reply: answer_telephone
    next: {query_address: 3, query_opening: 1, query_restaurant: 2, query_hotel: 1, query_car: 1, ending: 2}
    say: |
      <give> the (phone|telephone) number [(of|for) the {spot}]
      [<lead>] how (can|do) (i|we) (call|contact|phone) (them|the {spot})
      <want> (call|contact|phone) (them|the {spot}) [{date}]
      (what|which) number (do|should|can) i call [for the {spot}]
      does <place> have a (phone|telephone) [number]
  query_walk:
    topic: [spot]
    reply: answer_walk
    next: {query_restaurant: 3, query_weather: 3, query_bus: 2, query_opening: 1, ending: 2}
    say: |
      <want> walk (there|to the {spot}) [from here]
      [<lead>] how (do|can) (i|we) get (there|to the {spot}) on foot
      how (long|far) is the walk [to the {spot}|from here|from the station]
      <tell> (how|which way) to walk (there|to the {spot})
      is <place> (within walking distance|close enough to walk)
  query_bus:
    topic: [city, spot]
    asks_time: true
    reply: answer_bus
    next: {query_train: 3, query_car: 1, query_ticket: 1, query_weather: 1, query_hotel: 1, ending: 2}
    say: |
      [<lead>] (which|what) bus (goes|do i take) <goal>
      (<find>|<want> (take|catch)) a bus <goal>
      (when|what time) is the (next|first|last) bus <goal>
      how (do|can) (i|we) get <goal> by bus
      <give> the bus (schedule|times) [<goal>]
      are there [any] buses <goal> [<when>]
  query_train:
    topic: [city]
    asks_time: true
    reply: answer_train
    next: {query_bus: 2, query_car: 2, query_hotel: 3, query_weather: 1, ending: 2}
    say: |
      [<lead>] (which|what) train (goes|do i take) to {city}
      (<find>|<want> (take|catch)) a train to {city}
      (when|what time) is the (next|first|last) train (to|for) {city}
      how (do|can) (i|we) get to {city} by (train|rail)
      <give> the train (schedule|times) (to|for) {city}
      are there [any] trains to {city} [<when>]
  query_car:
    topic: [city, spot]
    reply: answer_car
    next: {query_hotel: 2, query_restaurant: 2, query_train: 2, query_weather: 2, ending: 2}
    say: |
      <want> drive <goal> [{date}]
      how (do|can) (i|we) get <goal> by car
      [<lead>] (which|what) (road|highway) (goes|do i take) <goal>
      (i need|i'd like|give me|do you have) driving directions <goal>
      how (long|far) is the drive <goal>
  query_restaurant:
    reply: answer_restaurant
    next: {query_hotel: 3, query_spot: 2, query_weather: 1, query_train: 1, ending: 3}
    say: |
      <find> a (good|cheap|nice) [{food}] restaurant
      <find> a (restaurant|place to eat) <near>
      where (can|should) (i|we) (eat|have lunch|have dinner|get {food} food) [<near>]
      <want> (eat|have|get) [some] {food} food [nearby|{date}]
      [are there] any [good|{food}] restaurants <near>
  query_hotel:
    reply: answer_hotel
    next: {query_restaurant: 3, query_spot: 2, query_train: 1, query_weather: 1, ending: 3}
    say: |
      <find> a (good|cheap|nice|quiet) (hotel|room) [{date}|nearby]
      <find> a (hotel|place to stay) <near>
      where (can|should) (i|we) (stay|sleep|spend the night) [<near>]
      <want> book a (room|hotel) [{date}|for two|for one night]
      [are there] any [good|cheap] hotels <near>
  query_weather:
    reply: answer_weather
    next: {query_spot: 3, query_walk: 2, query_bus: 1, query_train: 1, query_opening: 1, ending: 2}
    say: |
      <give> the (weather|forecast|weather forecast) <when>
      [<lead>] (will it|is it going to) (rain|snow|be (sunny|cold|warm)) [<when>]
      (how is the weather|what's the weather like) [here] [<when>]
      <tell> if it will (rain|be (sunny|cold|warm)) [{date}]
      (do|will) (i|we) need (an umbrella|a coat) [<when>]

# For each system act: its wording, and `next`, which is added to the weights that the user's last request gives.
# Those are scaled to sum to 1, so any question may be ignored and no system act fixes the user's.
system:
  welcome:
    next: {greeting: 5, query_service: 1.5, query_spot: 1, query_introduction: 1, query_train: 0.7, query_hotel: 0.5}
    say: |
      Welcome to Millbrook tourist information. Our sight of the week is the {spot}.
      Hello, this is the Millbrook visitor line. This week we feature the {spot}.
  prompt:
    say: |
      Hello. (How can I help|What would you like to know)?
  confirm:
    next: {affirm: 2.6, deny: 2, repeat: 0.4}
    say: |
      (Did you say|Do you mean|Was that) {topic}?
  offer:
    next: {affirm: 1, deny: 0.7, repeat: 0.2}
    say: |
      (Would you like to hear|Shall I tell you) about the {spot}?
  ask_time:
    next: {inform_time: 2, repeat: 0.4}
    say: |
      When (would you like|do you want) to (travel|leave)?
  apologize:
    say: |
      (Sorry about that|My mistake). What (would you like|can I do for you)?
  farewell:
    say: |
      (Enjoy your stay|Thank you for calling). Goodbye.
  answer_service:
    say: |
      I know about sights, buses, trains, roads, restaurants, hotels and the weather.
  answer_spot:
    say: |
      (Many visitors enjoy|I recommend) the {spot}.
  answer_introduction:
    say: |
      The {spot} is {about}.
  answer_opening:
    next: {repeat: 0.08}
    say: |
      The {spot} is open from {hours} every day.
  answer_ticket:
    next: {repeat: 0.08}
    say: |
      (A ticket for|Admission to) the {spot} costs {price}.
  answer_address:
    next: {repeat: 0.2}
    say: |
      (The {spot} is|You will find the {spot}) at {address}.
  answer_telephone:
    next: {repeat: 0.35}
    say: |
      The number of the {spot} is {phone}.
  answer_walk:
    next: {repeat: 0.15}
    say: |
      Follow the signs for the {spot} from the station. It takes (ten|fifteen|twenty) minutes.
  answer_bus:
    next: {repeat: 0.15}
    say: |
      Buses to {topic} leave Market Square every (twenty|thirty) minutes.
  answer_train:
    next: {repeat: 0.15}
    say: |
      Trains to {city} leave every hour from platform (one|two|three).
  answer_car:
    next: {repeat: 0.15}
    say: |
      Take the ring road (north|south|east) and follow the signs to {topic}.
  answer_restaurant:
    say: |
      Try the (Copper Kettle|Blue Door), near the {spot}.
  answer_hotel:
    say: |
      The (Station Hotel|Mill Inn), near the {spot}, has rooms free.
  answer_weather:
    say: |
      It should be (sunny and warm|cloudy but dry|cold with showers) {date}.
